-- One row for each rating that counts for a summary: not superseded, and given to the summary's present text and sources.
create view judgments as
select dataset, topic, system, criterion, rater, value, text_digest
from counted_judgments
order by dataset, topic, system, criterion, rater, value;
