-- Internal. One row for each run: its status as a state, or outdated if it read something that has since changed.
create view run_states as
with inputs as (
    select run_id, unnest(inputs) as input
    from runs
),

changed as (
    select run_id, string_agg(distinct inputs.input.name, ', ' order by inputs.input.name) as names
    from inputs
    left join digests
        on digests.dataset = inputs.input.dataset and digests.name = inputs.input.name
    where digests.digest is distinct from inputs.input.digest
    group by run_id
)

select
    run_id,
    case when names is not null or status = 'overtaken' then 'outdated' else status end as state,
    case
        when names is not null then 'outdated: ' || names || ' changed; run evalstore score'
        when status != 'done' then status || ': ' || note
        else note
    end as note
from runs
left join changed using (run_id);
