-- One row for each query of each search metric and vector set, worst first, while the result is up to date. An article as a query shows its title.
create view query_results as
with queried as (
    select dataset, metric, entrant as vector_set, item as query, value, metric ^@ 'search_' as by_text
    from items
    semi join (from run_states where state = 'done') using (run_id)
    where is_query
)

select
    queried.dataset, metric, vector_set, query, value,
    coalesce(queries.text, title) as text
from queried
left join queries on queries.dataset = queried.dataset and queries.id = case when by_text then query end
left join articles on articles.dataset = queried.dataset and articles.id = case when not by_text then query end
order by queried.dataset, metric, vector_set, value, query;
