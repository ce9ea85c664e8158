-- Internal. One row for each version of a system and each ranking of systems, with the reason if its stored point does not stand.
create view trend_states as
with every_version as (
    select distinct dataset, entrant as system, family, version, arrival, arrived_at, age, previous, rests
    from series
    where (dataset, family) in (select dataset, family from stored_series where version is not null)
),

-- A version keeps its point once it and the one before rest, or all its sources are replaced.
versions as (
    select
        * exclude (rests),
        rests and coalesce(lag(rests) over (partition by dataset, family order by arrival), true)
            or (dataset, system) in (
                select dataset, entrant from outputs group by all having bool_and(has_lapsed)
            ) as is_kept
    from every_version
),

-- A learned scorer is fitted anew with each version, so it has no trend.
rankings as (
    select distinct dataset, metric as ranking from results
    where board = 'systems' and (dataset, metric) not in (
        select dataset, scorer from scorers where kind = 'fitted'
    )
),

points as (
    select
        versions.*, ranking, trend_points.* exclude (dataset, ranking, system), state,
        arg_max(method, started_at) over (partition by dataset, ranking) as present_method
    from versions
    join rankings using (dataset)
    left join trend_points using (dataset, ranking, system)
    left join run_states using (run_id)
    left join (select run_id, started_at from runs) using (run_id)
)

-- A point that is kept stands until the scorer itself changes.
select
    *,
    case
        when not is_kept and state is distinct from 'done' then note('not_scored') || note('run_score')
        when method is null then note('not_scored') || note('run_score_version')
        when method != present_method then note('other_method') || note('run_score_version')
    end as lack,
    since is not distinct from previous as follows_previous
from points;
