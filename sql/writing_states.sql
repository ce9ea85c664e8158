-- Internal. One row for each generated system and topic with sources: whether its summary is written and up to date.
create view writing_states as
with cells as (
    select
        dataset, system, topic, written.state, written.note as reason, written.run_id,
        stopped.state as stopped_state, stopped.notes as stopped_notes,
        coalesce(run.changed, item_changes(written, now)) as changes,
        written.state is not null and changes is null and run.state != 'outdated' as stands
    from summarizers
    join topic_digests as now using (dataset)
    left join written_topics as written using (dataset, system, topic)
    left join run_states as run on run.run_id = written.run_id
    left join run_states as stopped
        on stopped.run_id = summarizers.run_id and stopped.state in ('failed', 'skipped')
    where now.sources_digest != ''
)

select
    dataset, system, topic,
    case
        when stands then state
        when stopped_state is not null then stopped_state
        when changes is not null then 'outdated'
        else 'pending'
    end as state,
    case
        when stands then item_notes(cells.state, reason)
        when stopped_state is not null then stopped_notes
        when changes is not null then note('outdated', text := changes) || note('run_score')
        else note('not_written') || note('run_score')
    end as notes,
    run_id
from cells;
