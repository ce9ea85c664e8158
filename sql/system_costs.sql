-- One row for each system and cost: its mean and 95th percentile over all the summaries of the latest version that have one.
create view system_costs as
select
    dataset, scorer as cost, family as system,
    avg(value) as mean, quantile_cont(value, 0.95) as p95, count(*) as n, version
from imported_scores
join (from outputs where age = 0) using (dataset, topic, system, text_digest)
semi join (from scorers where is_cost) using (dataset, scorer)
where not lapsed
group by all
order by dataset, cost, mean, family;
