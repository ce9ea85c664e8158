-- Internal. One row for each summary and scorer: the value that stands, higher being better unless it is a cost, or the state that explains why none does.
create macro score_cells(with_resting, of_series := null, of_scorers := null) as table
with summarised as not materialized (
    select dataset, topic, system, text, text_digest, rests
    from outputs
    where not has_lapsed and (with_resting or rests is not true) and (of_series is null or list_contains(of_series, system))
),

stored as (
    select
        dataset, topic, system, scorer, value, null::double as held_out, explanation, run_id,
        state, note as reason,
        item_changes(scores, now) as changes
    from (
        from scores
        where (with_resting or rests is not true) and (of_scorers is null or list_contains(of_scorers, scorer))
    ) as scores
    join summarised using (dataset, topic, text_digest)
    left join topic_digests as now using (dataset, topic)
    union all
    select
        dataset, topic, system, scorer, value, held_out, null, run_id,
        case when value is null then 'skipped' else 'done' end, note, null
    from fitted_scores
    union all
    select dataset, topic, system, scorer, value, null, explanation, null, 'done', null, null
    from imported_scores
    semi join summarised using (dataset, topic, system, text_digest)
    where not lapsed
    union all
    -- Under a model that chooses, a summary has its share of the wins.
    select dataset, topic, system, scorer, avg(won), null, min(explanation), null, 'done', null, null
    from (select *, unnest([a, b]) as system, unnest([value, 1 - value]) as won from counted_choices)
    group by dataset, topic, system, scorer
),

checked as (
    select
        stored.* exclude (changes),
        coalesce(changed, stored.changes) as changes,
        run_states.state = 'outdated' or stored.changes is not null as is_outdated
    from stored
    left join run_states using (run_id)
),

-- A scorer that could not even be loaded or fitted has that run's state.
stopped as (
    select dataset, scorer, state, notes
    from scorers
    join run_states using (run_id)
    where state in ('failed', 'skipped')
),

cells as (
    select
        dataset, topic, system, scorer, text_digest, is_cost, kind,
        lower_is_better and not is_cost as negated,
        summarised.text is null as has_no_text, rests,
        checked.value, held_out, explanation, checked.run_id, changes, checked.state, reason,
        stopped.state as stopped_state, stopped.notes as stopped_notes,
        checked.state is not null and is_outdated is not true as stands
    from summarised
    join (from scorers where of_scorers is null or list_contains(of_scorers, scorer)) using (dataset)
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
        when kind = 'imported' or has_no_text then 'skipped'
        when stopped_state is not null then stopped_state
        when changes is not null then 'outdated'
        else 'pending'
    end as state,
    case
        when stands then item_notes(cells.state, reason)
        when kind = 'imported' then note('not_imported')
        when has_no_text then note('no_text')
        when stopped_state is not null then stopped_notes
        else case when changes is null then note('not_scored') else note('outdated', text := changes) end
            || case
                when rests then note('run_score_version')
                when kind = 'graded' then note('run_score_remote')
                else note('run_score')
            end
    end as notes,
    run_id
from cells;
