-- One row for each rating that counts for a summary: not superseded, and given to the summary's present text and sources.
create view judgments as
select
    dataset, topic, coalesce(family, counted.system) as system, criterion, rater, value,
    text_digest, version, sample
from counted_judgments as counted
left join stored_series using (dataset, system)
order by dataset, topic, 3, stored_series.arrival, sample, criterion, rater, value;
