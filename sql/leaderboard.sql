-- One row for each entrant of each headline ranking.
create view leaderboard as
select
    dataset, board, name as metric, rank, entrant, value, ci_low, ci_high, tier, note,
    n, coverage, beats_baseline, nullif(level, '') as level
from headlines
where is_headline and sliced_by = ''
order by
    dataset,
    list_position(['vectors', 'scorers', 'systems'], board),
    name != 'neighbor_precision',
    name,
    rank nulls last,
    entrant;
