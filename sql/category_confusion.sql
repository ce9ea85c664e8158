-- One row for each vector set and pair of categories: the share of the first's neighbours that are in the second.
create view category_confusion as
select dataset, vector_set, category, neighbor_category, share
from neighbor_shares
semi join (from run_states where state = 'done') using (run_id)
order by dataset, vector_set, category, share desc, neighbor_category;
