-- One row for each summary and scorer. Higher is better, so a lower-is-better scorer is negated. A cost has its own sign.
create view summary_scores as
select
    dataset, topic, coalesce(family, cells.system) as system, scorer, value,
    worded(notes) as note, explanation, version, sample
from score_cells(true) as cells
left join stored_series using (dataset, system)
order by dataset, topic, 3, arrival, sample, scorer;
