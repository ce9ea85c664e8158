-- Internal. One row for each entrant of each ranking: its state, its value if that stands, and its rank and tier unless the ranking awaits score.
create view standings as
-- A baseline is expected only where it was measured, and a run or fusion only in searches. A vector set that could not be built says why.
with expected as (
    select dataset, board, name as entrant, kind, state as unbuilt, notes as why
    from entrants
    left join (from run_states where state in ('failed', 'skipped')) as run
        on run.run_id = entrants.run_id and kind = 'vector set'
    where kind != 'baseline' and not is_earlier
),

-- A ranking that applies to no entrant is left out.
measured as (
    from result_states
    qualify bool_or(applies) over (partition by dataset, board, metric, criterion, level, sliced_by, slice)
),

places as (
    from (select distinct dataset, board, metric, criterion, level, sliced_by, slice from measured)
    join expected using (dataset, board)
    where kind != 'searcher' or metric ^@ 'search_'
),

stated as (
    select
        dataset, board, metric, criterion, level, sliced_by, slice, entrant,
        higher_is_better, value, ci_low, ci_high, chance, best, n, coverage, own_tier, run_id, has_draws,
        coalesce(unbuilt, measured.state, 'pending') as state,
        case
            when unbuilt is not null then why
            when run_id is null then note('not_scored') || note('run_score')
            else notes
        end as own_notes
    from places
    full join measured using (dataset, board, metric, criterion, level, sliced_by, slice, entrant)
),

-- An entrant that score was told to leave out, or could not renew, is not waited for.
flagged as (
    select
        *,
        state = 'done' and value is not null as stands,
        state in ('done', 'apart') as shown,
        state in ('pending', 'outdated') and excused is null as awaited,
        state in ('pending', 'outdated', 'failed', 'skipped', 'absent') and not awaited as absent
    from stated
    left join (select *, true as excused from absentees)
        using (dataset, board, metric, criterion, level, sliced_by, slice, entrant)
),

-- A tier holds only among the very results that were compared: basis names them.
rankings as (
    select
        dataset, board, metric, criterion, level, sliced_by, slice,
        bool_or(awaited) as waits,
        md5(array_to_string(list_sort(list(run_id || entrant) filter (stands)), ',')) as basis,
        list_sort(list(entrant) filter (absent or coverage > 0 and not stands)) as absentees,
        board in ('vectors', 'scorers') and not bool_or(case
            when higher_is_better then coalesce(ci_low, value) > chance
            else coalesce(ci_high, value) < chance
        end) filter (stands) as by_chance
    from flagged
    group by dataset, board, metric, criterion, level, sliced_by, slice
),

ranked as (
    select
        *,
        case board when 'scorers' then criterion else metric end as ranking,
        case when stands and not waits then rank() over (
            partition by dataset, board, metric, criterion, level, sliced_by, slice, stands
            order by case when higher_is_better then -value else value end
        ) end as rank
    from flagged
    join rankings using (dataset, board, metric, criterion, level, sliced_by, slice)
)

select
    dataset, board, metric, criterion, level, sliced_by, slice, rank, entrant,
    case when shown then value end as value,
    case when shown then ci_low end as ci_low,
    case when shown then ci_high end as ci_high,
    case when rank is not null then coalesce(own_tier, tier) end as tier,
    case when rank is not null then beats_baseline end as beats_baseline,
    case when shown then chance end as chance,
    case when shown then best end as best,
    case when state not in ('pending', 'outdated') then n end as n,
    case when state not in ('pending', 'outdated') then coverage end as coverage,
    list_concat(
        own_notes,
        case
            when stands and waits then note('awaits_others')
            when rank = 1 and len(absentees) > 0
                then note('ranked_without', text := array_to_string(absentees, ', '))
        end,
        case when rank is not null and by_chance then note('none_beats_chance') end,
        case when shown and value is not null then caveat end
    ) as notes,
    worded(notes) as note,
    state, awaited, absent, higher_is_better, basis, run_id, has_draws
from ranked
left join tiers using (dataset, board, metric, criterion, level, sliced_by, slice, entrant, basis)
left join caveats using (dataset, board, ranking)
where state != 'inapplicable';
