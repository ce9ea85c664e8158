-- One row for each system and scorer: its mean over topics. People are human:<criterion> and preferred:<criterion>.
create view system_leaderboard as
select
    dataset, metric as scorer, rank, entrant as system,
    value, ci_low, ci_high, tier, n, note, coverage
from standings
where board = 'systems' and sliced_by = ''
order by dataset, scorer, rank nulls last, system;
