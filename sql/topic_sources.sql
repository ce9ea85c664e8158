-- Internal. One row for each summarised topic that has a source: the digest of its articles' texts.
create view topic_sources as
select
    dataset, topic,
    's' || left(md5(string_agg(text_digest, '' order by text_digest)), 20) as sources_digest
from articles
semi join stored_summaries using (dataset, topic)
group by dataset, topic;
