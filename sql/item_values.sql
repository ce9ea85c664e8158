-- One row for each topic, query or article under each mean that is up to date. For systems, metric is the scorer; for scorers, measure:criterion.
create view item_values as
select dataset, board, concat_ws(':', metric, nullif(criterion, '')) as metric, entrant, item, value
from items
semi join (
    from result_states where state in ('done', 'apart') and sliced_by = '' and level in ('', 'summary')
) using (dataset, board, metric, criterion, entrant, run_id)
order by dataset, board, metric, entrant, item;
