-- One row for each vector set and metric. Rank 1 is best, whatever the metric's direction.
create view vector_leaderboard as
with measured as (
    select * from ranked_results where board = 'vectors'
),

entrants as (
    select
        vector_sets.dataset,
        metrics.metric,
        vector_sets.vector_set,
        case
            when runs.status in ('failed', 'skipped') then runs.status || ': ' || runs.note
        end as unbuilt
    from vector_sets
    join (select distinct dataset, metric from measured) as metrics using (dataset)
    left join runs using (run_id)
)

select
    entrants.dataset,
    entrants.metric,
    measured.rank,
    entrants.vector_set,
    measured.value,
    measured.ci_low,
    measured.ci_high,
    measured.tier,
    measured.chance,
    measured.n,
    case
        when entrants.unbuilt is not null then entrants.unbuilt
        when measured.entrant is null then 'not scored yet; run evalstore score'
        else measured.note
    end as note
from entrants
left join measured
    on measured.dataset = entrants.dataset
    and measured.metric = entrants.metric
    and measured.entrant = entrants.vector_set
order by entrants.dataset, entrants.metric, measured.rank nulls last, entrants.vector_set;
