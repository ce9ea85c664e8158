-- Internal. One row for each article and slice that it is in. A kept column goes before a built-in one of its name.
create view article_slices as
with kept as (
    from labels where label != 'language' and query is null
),

built_in as (
    select dataset, 'category' as sliced_by, unnest(tags) as slice, id, topic from articles
    union all
    select dataset, 'month', strftime(published_at, '%Y-%m'), id, topic from articles
    union all
    select dataset, 'week', strftime(published_at, '%G-W%V'), id, topic from articles
    union all
    select dataset, 'language', coalesce(articles.language, datasets.language), id, topic
    from articles
    join datasets using (dataset)
)

select dataset, sliced_by, slice, id as member, topic
from built_in
anti join (select dataset, label as sliced_by from kept) using (dataset, sliced_by)
where slice is not null
union all
select dataset, label, value, id, articles.topic
from (select *, article_id as id from kept)
join articles using (dataset, id)
union all
select dataset, label, value, id, topic
from kept
join articles using (dataset, topic);
