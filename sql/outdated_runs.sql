-- One row for each run that read something which has since changed.
create view outdated_runs as
with inputs as (
    select run_id, unnest(inputs) as input
    from runs
),

changed as (
    select inputs.run_id, inputs.input.name as name
    from inputs
    left join artifacts
        on artifacts.dataset = inputs.input.dataset and artifacts.name = inputs.input.name
    where artifacts.digest is distinct from inputs.input.digest
)

select
    run_id,
    'outdated: ' || string_agg(name, ', ' order by name) || ' changed; run evalstore score' as note
from changed
group by run_id;
