-- Internal. One row for each summarised topic whose sources are those of another too. Such topics are one unit in every test.
create view shared_sources as
select dataset, topic, sources_digest
from topic_sources
qualify count(*) over (partition by dataset, sources_digest) > 1;
