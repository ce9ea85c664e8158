-- Internal. One row for each entrant of any kind. board is where it is ranked, unless it is an earlier version, and run_id the run that last tried to make it as a whole.
create view entrants as
with written as (
    select distinct dataset, system, 'systems' as board from stored_summaries
),

-- A dataset has a baseline where it has what that needs. A set or run named bm25 takes its place. The others give way to another name.
taken as (
    select dataset, vector_set as method, true as is_taken from vector_sets
    union all select dataset, searcher, true from searchers
),

baselines as (
    select distinct dataset, 'bm25' as method from articles
    union all select distinct dataset, 'popular' from clicks
    union all select distinct dataset, 'recent' from articles
        where published_at is not null and dataset in (select distinct dataset from clicks)
    union all select distinct dataset, 'dates' from articles
        where published_at is not null and dataset in (select distinct dataset from related)
),

-- The samples of a version are made alike.
systems as (
    select
        dataset, coalesce(entrant, system) as name, min(board) as board, min(theta) as theta,
        min(llm) as llm, min(recipe) as recipe, min(version) as version, min(run_id) as run_id,
        coalesce(min(age), 0) > 0 as is_earlier
    from written
    full join summarizers using (dataset, system)
    left join series using (dataset, system)
    group by all
)

select
    dataset, 'vectors' as board, 'vector set' as kind, vector_set as name, method, recipe,
    list_filter([parent], lambda name: name is not null) as parents,
    null::varchar as version,
    method = 'tfidf' and position = min(position) over (partition by dataset, method) as is_baseline,
    run_id,
    false as is_earlier
from vector_sets
union all
select
    dataset, 'vectors', 'baseline', case when is_taken then method || '-baseline' else method end,
    method, null, [], null, true, null, false
from baselines
left join taken using (dataset, method)
where is_taken is null or method != 'bm25'
union all
select dataset, 'vectors', 'searcher', searcher, method, null, parents, null, false, null, false
from searchers
union all
select
    dataset, board, 'system', name, coalesce(theta, llm, ''), recipe,
    list_filter([theta], lambda name: name is not null), version,
    recipe is not null and theta is null and llm is null and not is_earlier, run_id, is_earlier
from systems
union all
select
    dataset, case when not is_cost and scorers.kind != 'rule' then 'scorers' end,
    'scorer', scorer, kind, recipe, [], null, scorer = 'length', run_id, false
from scorers
left join graders using (dataset, scorer);
