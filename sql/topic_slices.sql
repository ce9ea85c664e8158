-- Internal. One row or more for each summarised topic and slice that it, or any of its articles, is in.
create view topic_slices as
with every_topic as (
    select dataset, sliced_by, slice, topic from article_slices where sliced_by != 'language'
    union all
    select dataset, label, value, topic from labels where label != 'language'
    union all
    select dataset, 'language', language, topic from topic_digests
)

select dataset, sliced_by, slice, topic as member
from every_topic
semi join stored_summaries using (dataset, topic);
