-- One row for each scorer, criterion, level and measure: how well the scorer agrees with people.
create view scorer_leaderboard as
select
    dataset, criterion, level, metric as measure, rank, entrant as scorer,
    value, ci_low, ci_high, tier, chance, n, note, beats_baseline
from standings
where board = 'scorers' and sliced_by = ''
order by dataset, criterion, level, measure, rank nulls last, scorer;
