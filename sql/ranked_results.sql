-- One row for each result of every board, with its rank and tier; NULL where it is outdated.
create view ranked_results as
with outdated_systems as (
    select
        summarizers.dataset,
        summarizers.system,
        coalesce(outdated_runs.note, 'not written again: ' || runs.note) as note
    from summarizers
    join runs using (run_id)
    left join outdated_runs using (run_id)
    where outdated_runs.note is not null or runs.status != 'done'
),

checked as (
    select results.*, coalesce(outdated_runs.note, outdated_systems.note) as outdated
    from results
    left join outdated_runs using (run_id)
    left join outdated_systems
        on results.board = 'systems'
        and outdated_systems.dataset = results.dataset
        and outdated_systems.system = results.entrant
),

-- A tier holds only among the very results that were compared: basis names them.
ranked as (
    select
        dataset, board, metric, criterion, level, entrant, value, ci_low, ci_high,
        rank() over (ranking order by case when higher_is_better then -value else value end) as rank,
        md5(array_to_string(list_sort(list(run_id || entrant) over ranking), ',')) as basis
    from checked
    where outdated is null and value is not null
    window ranking as (partition by dataset, board, metric, criterion, level)
),

tiered as (
    select ranked.*, tiers.tier
    from ranked
    left join tiers using (dataset, board, metric, criterion, level, entrant, basis)
)

select
    dataset, board, metric, criterion, level,
    tiered.rank,
    entrant,
    tiered.value,
    tiered.ci_low,
    tiered.ci_high,
    tiered.tier,
    case when checked.outdated is null then checked.chance end as chance,
    case when checked.outdated is null then checked.n end as n,
    coalesce(checked.outdated, checked.note) as note,
    checked.outdated is not null as outdated,
    checked.higher_is_better,
    tiered.basis,
    checked.run_id
from checked
left join tiered using (dataset, board, metric, criterion, level, entrant);
