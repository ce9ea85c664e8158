-- One row for each criterion and measure of how well the raters agree among themselves.
create view rater_agreement as
select
    dataset, criterion, nullif(level, '') as level, metric as measure,
    case when state = 'done' then value end as value,
    case when state != 'outdated' then n end as n,
    worded(notes) as note
from result_states
where board = 'raters' and applies
order by dataset, criterion, level nulls last, measure;
