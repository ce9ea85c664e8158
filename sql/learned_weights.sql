-- One row for each learned scorer and feature: the weight of the standardised feature, largest first.
create view learned_weights as
with weights as (
    select dataset, scorer, unnest(weights, recursive := true)
    from models
    semi join (from run_states where state = 'done') using (run_id)
)

select dataset, scorer, feature, weight
from weights
order by dataset, scorer, abs(weight) desc, feature;
