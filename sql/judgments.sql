-- One row for each rating that counts: not superseded, and given to the summary's present text.
create view judgments as
select dataset, topic, system, criterion, rater, value, text_digest
from stored_judgments
semi join summaries using (dataset, topic, system, text_digest)
where not superseded
order by dataset, topic, system, criterion, rater, value;
