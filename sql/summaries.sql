-- One row for each summary, of every version and sample.
create view summaries as
select dataset, topic, family as system, text, text_digest, original_text, version, sample
from outputs;
