-- One row for each metric and vector set, run, fusion or baseline. Rank 1 is best, whatever the metric's direction.
create view vector_leaderboard as
select
    dataset, metric, rank, entrant as vector_set,
    value, ci_low, ci_high, tier, chance, n, note, beats_baseline, best
from standings
where board = 'vectors' and sliced_by = ''
order by dataset, metric, rank nulls last, vector_set;
