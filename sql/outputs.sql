-- Internal. One row for each stored summary. system is its series, such as prod@v2#3; entrant is prod@v2, and family prod. An earlier version's has has_lapsed if its sources were replaced.
create view outputs as
select
    dataset, topic, system, text, text_digest, original_text, stored_summaries.rests,
    coalesce(entrant, system) as entrant,
    coalesce(family, system) as family,
    version, sample,
    coalesce(age, 0) as age,
    coalesce(age > 0 and written_for is not null, false) as has_lapsed
from stored_summaries
left join series using (dataset, system);
