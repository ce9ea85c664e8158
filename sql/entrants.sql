-- Internal. One row for each entrant of any kind. board is where it is ranked, and run_id the run that last tried to make it as a whole.
create view entrants as
with written as (
    select distinct dataset, system, 'systems' as board from summaries
)

select
    dataset, 'vectors' as board, 'vector set' as kind, vector_set as name, method, recipe,
    list_filter([parent], lambda name: name is not null) as parents,
    null::varchar as version,
    method = 'tfidf' and position = min(position) over (partition by dataset, method) as is_baseline,
    run_id
from vector_sets
union all
select dataset, 'vectors', 'baseline', 'bm25', 'bm25', null, [], null, true, null
from datasets
anti join (from vector_sets where vector_set = 'bm25') using (dataset)
union all
select
    dataset, board, 'system', system, coalesce(theta, ''), recipe,
    list_filter([theta], lambda name: name is not null), version,
    recipe is not null and theta is null, run_id
from written
full join summarizers using (dataset, system)
left join system_versions using (dataset, system)
union all
select
    dataset, case when not is_cost and scorers.kind != 'rule' then 'scorers' end,
    'scorer', scorer, kind, recipe, [], null, scorer = 'length', run_id
from scorers
left join graders using (dataset, scorer);
