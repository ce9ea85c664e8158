-- One row for each system and scorer: its mean over the shared topics. People are human:<criterion>.
create view system_leaderboard as
with measured as (
    select * from ranked_results where board = 'systems'
),

entrants as (
    select dataset, metric, entrant
    from (select distinct dataset, system as entrant from summaries)
    join (select distinct dataset, metric from measured) using (dataset)
)

select
    dataset,
    metric as scorer,
    rank,
    entrant as system,
    value,
    ci_low,
    ci_high,
    tier,
    n,
    case when run_id is null then 'not scored yet; run evalstore score' else note end as note
from entrants
left join measured using (dataset, metric, entrant)
order by dataset, scorer, rank nulls last, system;
