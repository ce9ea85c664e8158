-- One row for each system and cost: its mean and 95th percentile over all the summaries that have one.
create view system_costs as
select
    dataset, scorer as cost, system,
    avg(value) as mean, quantile_cont(value, 0.95) as p95, count(*) as n
from imported_scores
semi join summaries using (dataset, topic, system, text_digest)
semi join (from scorers where is_cost) using (dataset, scorer)
where not lapsed
group by all
order by dataset, cost, mean, system;
