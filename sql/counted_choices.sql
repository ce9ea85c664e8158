-- Internal. One row for each choice of a model that counts: it was made on the two summaries' present texts and sources.
create view counted_choices as
select choice.dataset, scorer, choice.topic, a, b, value, shown_first, explanation
from model_preferences as choice
join stored_summaries as one on one.dataset = choice.dataset and one.topic = choice.topic and one.system = a
join stored_summaries as other on other.dataset = choice.dataset and other.topic = choice.topic and other.system = b
where not lapsed and choice.text_digest = one.text_digest || '-' || other.text_digest;
