-- Internal. One row or more for each query and slice: by its own labels, else by those of its relevant articles.
create view query_slices as
with own as (
    select dataset, label as sliced_by, value as slice, query as member from labels where query is not null
)

from own
union all
select dataset, sliced_by, slice, query
from (select dataset, query, article as member from relevance where value > 0)
join article_slices using (dataset, member)
anti join own using (dataset, sliced_by);
