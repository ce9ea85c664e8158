-- Internal. One row for each vector set: the bytes of a vector, and what encoding 1,000 articles took.
create view vector_costs as
with encoded as (
    select dataset, vector_set, 1000 * avg(seconds) as seconds, 1000 * avg(tokens) as tokens
    from vectors
    group by all
)

select dataset, vector_set, (dim * coalesce(bits, 32) + 7) // 8 as bytes, seconds, tokens
from vector_sets
left join encoded using (dataset, vector_set);
