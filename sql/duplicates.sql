-- One row for each article whose text is another's, apart from case, width and spaces. The earliest is taken as the original.
create view duplicates as
with copied as (
    select dataset, copy_key from articles group by all having count(*) > 1
)

select
    dataset, id,
    first(id) over (partition by dataset, copy_key order by published_at nulls last, id) as copy_of,
    category, published_at
from articles
semi join copied using (dataset, copy_key)
qualify id != copy_of
order by dataset, copy_of, id;
