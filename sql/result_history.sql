-- One row for each value that an entrant ever had, with the run that gave it.
create view result_history as
with every_result as (
    select dataset, board, metric, criterion, level, entrant, value, ci_low, ci_high, n, run_id
    from results
    where sliced_by = '' and state != 'inapplicable'
    union all
    select dataset, board, metric, criterion, level, entrant, value, ci_low, ci_high, n, run_id
    from earlier_results
    where sliced_by = '' and state != 'inapplicable'
)

select
    dataset, board, metric, nullif(criterion, '') as criterion, nullif(level, '') as level,
    entrant, started_at, value, ci_low, ci_high, n, signature, run_id
from every_result
join runs using (dataset, run_id)
order by dataset, board, metric, criterion, level, entrant, started_at;
