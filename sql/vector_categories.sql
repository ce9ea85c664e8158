-- One row for each vector set, metric and category, while the result is up to date.
create view vector_categories as
select dataset, metric, category, vector_set, value, ci_low, ci_high, n
from category_results
semi join (from run_states where state = 'done') using (run_id)
order by dataset, metric, category, value desc nulls last, vector_set;
