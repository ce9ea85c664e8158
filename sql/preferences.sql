-- One row for each choice between two summaries that counts: not superseded, and made on their present texts and sources.
create view preferences as
select
    choice.dataset, choice.topic, a, b, criterion, rater,
    case when value > 0.5 then a when value < 0.5 then b end as winner,
    value, shown_first
from stored_preferences as choice
join stored_summaries as one on one.dataset = choice.dataset and one.topic = choice.topic and one.system = a
join stored_summaries as other on other.dataset = choice.dataset and other.topic = choice.topic and other.system = b
where not superseded and not lapsed and choice.text_digest = one.text_digest || '-' || other.text_digest
order by all;
