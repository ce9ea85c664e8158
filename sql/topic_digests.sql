-- Internal. One row for each topic that has a summary or is to get one: its language, and the digests of its tokenizer, sources and references, the last two empty where it has none.
create view topic_digests as
with parts as (
    select dataset, topic, short_hash(id || text_digest) as source, language as of_article
    from articles
    where (dataset, topic) in (select dataset, topic from stored_summaries)
        or dataset in (select dataset from summarizers)
    union all by name
    select dataset, topic, short_hash(text) as reference from reference_summaries
    union all by name
    select dataset, topic, language as own from topic_languages
),

topics as (
    select
        dataset,
        topic,
        coalesce(min(own), min(of_article), min(datasets.language)) as language,
        coalesce(sum(source)::varchar, '') as sources_digest,
        coalesce(sum(reference)::varchar, '') as references_digest
    from parts
    join datasets using (dataset)
    group by dataset, topic
)

select topics.*, coalesce(digest, language) as tokens
from topics
left join digests on digests.dataset = topics.dataset and name = 'tokens:' || language;
