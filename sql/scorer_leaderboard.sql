-- One row for each scorer, criterion, level and measure: how well the scorer agrees with people.
create view scorer_leaderboard as
with measured as (
    select * from ranked_results where board = 'scorers'
),

entrants as (
    select dataset, criterion, level, metric, scorer as entrant
    from scorers
    join (select distinct dataset, criterion, level, metric from measured) using (dataset)
)

select
    dataset,
    criterion,
    level,
    metric as measure,
    rank,
    entrant as scorer,
    value,
    ci_low,
    ci_high,
    tier,
    chance,
    n,
    case when run_id is null then 'not scored yet; run evalstore score' else note end as note
from entrants
left join measured using (dataset, criterion, level, metric, entrant)
order by dataset, criterion, level, measure, rank nulls last, scorer;
