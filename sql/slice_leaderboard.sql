-- One row for each entrant, slice and headline metric. For systems, metric is any scorer.
create view slice_leaderboard as
select
    dataset, board, name as metric, sliced_by, slice, rank, entrant,
    value, ci_low, ci_high, tier, n, note
from headlines
where sliced_by != '' and (is_headline or board != 'scorers')
order by
    dataset,
    list_position(['vectors', 'scorers', 'systems'], board),
    name,
    sliced_by,
    slice,
    rank nulls last,
    entrant;
