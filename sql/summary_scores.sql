-- One row for each summary and scorer. Higher is always better: a lower-is-better scorer is negated.
create view summary_scores as
with computed as (
    select
        dataset, topic, system, scorer, text_digest,
        case when outdated_runs.note is null then value end as value,
        coalesce(outdated_runs.note, scores.note) as note
    from scores
    left join outdated_runs using (run_id)
),

imported as (
    select
        dataset, topic, system, scorer, text_digest,
        case when lower_is_better then -value else value end,
        null
    from imported_scores
    join scorers using (dataset, scorer)
),

scored as (
    select *, true as found
    from (select * from computed union all select * from imported)
)

select
    dataset, topic, system, scorer, value,
    case
        when found then scored.note
        when runs.status in ('skipped', 'failed') then runs.status || ': ' || runs.note
        when scorers.imported then 'no score was imported for this text'
        else 'not scored yet; run evalstore score'
    end as note
from summaries
join scorers using (dataset)
left join runs using (dataset, run_id)
left join scored using (dataset, topic, system, scorer, text_digest)
order by dataset, topic, system, scorer;
