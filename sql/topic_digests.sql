-- Internal. One row for each topic that has a summary or is to get one: the digests of its sources and of its references, empty where it has none.
create view topic_digests as
with parts as (
    select dataset, topic, short_hash(id || text_digest) as source, null as reference
    from articles
    where (dataset, topic) in (select dataset, topic from summaries)
        or dataset in (select dataset from summarizers)
    union all
    select dataset, topic, null, short_hash(text)
    from reference_summaries
)

select
    dataset,
    topic,
    coalesce(sum(source)::varchar, '') as sources_digest,
    coalesce(sum(reference)::varchar, '') as references_digest
from parts
group by dataset, topic;
