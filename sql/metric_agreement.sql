-- One row for each cheap vector metric and one that needs labels: Kendall's tau between their orders of the n vector sets.
create view metric_agreement as
select
    dataset, criterion as human_metric, rank, entrant as metric, value, ci_low, ci_high, n, note
from standings
where board = 'metrics'
order by dataset, human_metric, rank nulls last, entrant;
