-- Internal. One row for each generated series that does not rest, and each topic that it owes: whether its summary is written and up to date.
create view writing_states as
-- An LLM is paid for each topic, so it keeps to those of the imported systems, if there are any.
with imported as (
    select distinct dataset, topic from stored_summaries anti join summarizers using (dataset, system)
),

cells as (
    select
        dataset, system, coalesce(entrant, system) as entrant, llm, topic, written.state, written.note as reason, written.run_id,
        stopped.state as stopped_state, stopped.notes as stopped_notes,
        coalesce(run.changed, item_changes(written, now)) as changes,
        written.state is not null and changes is null and run.state != 'outdated' as stands
    from summarizers
    left join stored_series using (dataset, system)
    join topic_digests as now using (dataset)
    left join written_topics as written using (dataset, system, topic)
    left join run_states as run on run.run_id = written.run_id
    left join run_states as stopped
        on stopped.run_id = summarizers.run_id and stopped.state in ('failed', 'skipped')
    where now.sources_digest != '' and rests is not true and (
        llm is null
        or written.state is not null
        or (recipe ->> 'every_article')::boolean
        or dataset not in (select dataset from imported)
        or (dataset, topic) in (from imported)
    )
)

select
    dataset, system, entrant, topic,
    case
        when stands then state
        when stopped_state is not null then stopped_state
        when changes is not null then 'outdated'
        else 'pending'
    end as state,
    case
        when stands then item_notes(cells.state, reason)
        when stopped_state is not null then stopped_notes
        else case when changes is null then note('not_written') else note('outdated', text := changes) end
            || case when llm is null then note('run_score') else note('run_score_remote') end
    end as notes,
    run_id
from cells;
