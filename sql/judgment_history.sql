-- One row for each rating of a summary ever stored, with the text that was rated and whether it counts.
create view judgment_history as
select
    dataset, topic, coalesce(family, given.system) as system, criterion, rater, value,
    case
        when superseded then 'superseded'
        when lapsed then 'source replaced'
        when (dataset, topic, given.system, criterion, text_digest, blind) in (
            select dataset, topic, rated_system, criterion, text_digest, blind from counted_judgments
        ) then 'counts'
        else 'text replaced'
    end as status,
    coalesce(stored_summaries.text, earlier_summaries.text) as text,
    text_digest, version, sample
from stored_judgments as given
left join stored_series using (dataset, system)
left join stored_summaries using (dataset, topic, system, text_digest)
left join earlier_summaries using (dataset, topic, system, text_digest)
order by dataset, topic, 3, stored_series.arrival, sample, criterion, rater, status, value;
