-- One row for each version of a system and each scorer: its mean over topics, and the change from the version before.
create view system_trend as
with shown as (
    select *, lack is null as stands, stands and follows_previous as is_compared
    from trend_states
)

select
    dataset, ranking as scorer, family as system, version, arrived_at,
    case when stands then value end as value,
    case when stands then ci_low end as ci_low,
    case when stands then ci_high end as ci_high,
    case when stands then n end as n,
    case when is_compared then change end as change,
    case when is_compared then change_low end as change_low,
    case when is_compared then change_high end as change_high,
    case when is_compared then paired end as paired,
    case
        when not stands then worded(lack)
        when not is_compared then worded(note('previous_removed') || note('run_score_version'))
        else note
    end as note
from shown
order by dataset, ranking, family, arrival;
