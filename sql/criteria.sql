-- One row for each criterion, with its scale: as declared; else 0 to 1 or 1 to 5 where all ratings fit that; else their range.
create view criteria as
with rated as (
    select
        dataset, criterion, min(value) as least, max(value) as most,
        bool_and(value in (0, 1)) as is_binary
    from stored_judgments
    where not superseded
    group by all
),

scaled as (
    select
        dataset, criterion,
        coalesce(low, case when least >= 0 and most <= 1 then 0 when least >= 1 and most <= 5 then 1 else least end) as low,
        coalesce(high, case when least >= 0 and most <= 1 then 1 when least >= 1 and most <= 5 then 5 else most end) as high,
        stored_criteria.low is not null as declared,
        question, labels, is_binary
    from rated
    full join stored_criteria using (dataset, criterion)
)

select
    dataset, criterion, low, high, declared, question, labels,
    low = 0 and high = 1 and coalesce(pass_fail, is_binary, true) as pass_fail,
    coalesce(lower_is_better, false) as lower_is_better
from scaled
left join criterion_traits using (dataset, criterion)
order by dataset, criterion;
