-- One row for each summary and scorer. Higher is better, so a lower-is-better scorer is negated. A cost has its own sign.
create view summary_scores as
select dataset, topic, system, scorer, value, worded(notes) as note, explanation
from score_states
order by dataset, topic, system, scorer;
