-- Internal. One row for each generated system and topic with sources: whether its summary is written and up to date.
create view writing_states as
with cells as (
    select
        dataset, system, topic, written.state, written.note, written.run_id,
        stopped.state as stopped_state, stopped.note as stopped_note,
        coalesce(
            case when run.state = 'outdated' then run.note end,
            item_changes(written, now)
        ) as outdated,
        written.state is not null and outdated is null as stands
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
        when outdated is not null then 'outdated'
        else 'pending'
    end as state,
    case
        when stands and state = 'failed' then 'failed: ' || note
        when stands then note
        else coalesce(stopped_note, outdated, 'not written yet; run evalstore score')
    end as note,
    run_id
from cells;
