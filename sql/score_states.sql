-- Internal. One row for each summary and scorer: the value that stands, higher being better unless it is a cost, or the state that explains why none does.
create view score_states as
with stored as (
    select
        dataset, topic, system, scorer, value, null::double as held_out, explanation, run_id,
        state, note,
        item_changes(scores, now) as changes
    from scores
    join summaries using (dataset, topic, text_digest)
    left join topic_digests as now using (dataset, topic)
    union all
    select
        dataset, topic, system, scorer, value, held_out, null, run_id,
        case when value is null then 'skipped' else 'done' end, note, null
    from fitted_scores
    union all
    select dataset, topic, system, scorer, value, null, null, null, 'done', null, null
    from imported_scores
    semi join summaries using (dataset, topic, system, text_digest)
    where not lapsed
),

checked as (
    select
        stored.* exclude (changes),
        coalesce(case when run_states.state = 'outdated' then run_states.note end, changes) as outdated
    from stored
    left join run_states using (run_id)
),

-- A scorer that could not even be loaded or fitted has that run's state.
stopped as (
    select dataset, scorer, state, note
    from scorers
    join run_states using (run_id)
    where state in ('failed', 'skipped')
),

cells as (
    select
        dataset, topic, system, scorer, text_digest, is_cost,
        lower_is_better and not is_cost as negated,
        case
            when kind = 'imported' then 'no score was imported for this text'
            when summaries.text is null then 'the summary has no text'
        end as out_of_reach,
        case when kind = 'graded' then ' --remote' else '' end as flag,
        checked.value, held_out, explanation, checked.run_id, outdated,
        checked.state, checked.note, stopped.state as stopped_state, stopped.note as stopped_note,
        checked.state is not null and outdated is null as stands
    from summaries
    join scorers using (dataset)
    left join checked using (dataset, topic, system, scorer)
    left join stopped using (dataset, scorer)
)

select
    dataset, topic, system, scorer, text_digest, is_cost,
    case when stands and negated then -value when stands then value end as value,
    case when stands then held_out end as held_out,
    case when stands then explanation end as explanation,
    case
        when stands then state
        when out_of_reach is not null then 'skipped'
        when stopped_state is not null then stopped_state
        when outdated is not null then 'outdated'
        else 'pending'
    end as state,
    case
        when stands and state = 'failed' then 'failed: ' || note
        when stands then note
        else coalesce(
            out_of_reach, stopped_note, coalesce(outdated, 'not scored yet; run evalstore score') || flag
        )
    end as note,
    run_id
from cells;
