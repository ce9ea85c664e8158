-- One row for each rating of a summary ever stored, with the text that was rated and whether it counts.
create view judgment_history as
select
    dataset, topic, system, criterion, rater, value,
    case
        when superseded then 'superseded'
        when lapsed then 'source replaced'
        when (dataset, topic, system, criterion, text_digest, blind) in (
            select dataset, topic, rated_system, criterion, text_digest, blind from counted_judgments
        ) then 'counts'
        else 'text replaced'
    end as status,
    coalesce(summaries.text, earlier_summaries.text) as text,
    text_digest
from stored_judgments
left join summaries using (dataset, topic, system, text_digest)
left join earlier_summaries using (dataset, topic, system, text_digest)
order by dataset, topic, system, criterion, rater, status, value;
