-- One row for each system and scorer: the mean over topics of its latest version. People are human:<criterion> and preferred:<criterion>.
create view system_leaderboard as
select
    dataset, metric as scorer, rank, coalesce(family, entrant) as system,
    value, ci_low, ci_high, tier, n, note, coverage, version
from standings
left join (select distinct dataset, entrant, family, version from stored_series) using (dataset, entrant)
where board = 'systems' and sliced_by = ''
order by dataset, scorer, rank nulls last, system;
