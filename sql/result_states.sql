-- Internal. One row for each stored result, in the state of its run unless that is done.
create view result_states as
select
    dataset, board, metric, criterion, level, sliced_by, slice, entrant, higher_is_better,
    -- What is left of a correlation's terms that cancel is zero, and ties with zero.
    case when abs(value) < 1e-12 and board not in ('systems', 'vectors') then 0 else value end as value,
    ci_low, ci_high, chance, best, n, coverage, tier as own_tier, run_id,
    results.state != 'inapplicable' as applies,
    draws is not null as has_draws,
    case when run.state = 'done' then results.state else run.state end as state,
    case when run.state = 'done' then results.notes else run.notes end as notes
from results
join run_states as run using (run_id);
