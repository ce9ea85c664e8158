-- Internal. The rows of judgments under the names of their series, each with the series under which its rating is stored.
create view counted_judgments as
with candidates as (
    select
        dataset, topic, stored_summaries.system, criterion, rater, value, text_digest, blind, arrival,
        stored_judgments.system as rated_system
    from stored_judgments
    join stored_summaries using (dataset, topic, text_digest)
    where not superseded and not lapsed
)

-- A blind rating counts for every system that wrote the text. Of the ratings that name a system,
-- a summary has its own or, failing those, the ones of the first system that wrote the same.
from candidates
window summary as (partition by dataset, topic, system, criterion, blind)
qualify blind or rated_system = coalesce(
    max(case when rated_system = system then system end) over summary,
    min(rated_system) over summary
);
