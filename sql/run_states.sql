-- Internal. One row for each run: its status as a state, or outdated if it read something that has since changed.
create view run_states as
with inputs as (
    select run_id, unnest(inputs) as input
    from runs
),

changes as (
    select run_id, string_agg(distinct inputs.input.name, ', ' order by inputs.input.name) as changed
    from inputs
    left join digests
        on digests.dataset = inputs.input.dataset and digests.name = inputs.input.name
    where digests.digest is distinct from inputs.input.digest
    group by run_id
)

select
    run_id,
    case when changed is not null or status = 'overtaken' then 'outdated' else status end as state,
    changed,
    case
        when changed is not null then note('outdated', text := changed) || note('run_score')
        when status = 'failed' then note('failed') || notes
        when status = 'skipped' then note('skipped') || notes
        else notes
    end as notes
from runs
left join changes using (run_id);
