-- Internal. One row for each question: its stored answer if that stands, and else one that says to run score. --dataset belongs between a command and its operands.
create view verdict_states as
with asked as (
    select dataset, board, bool_or(awaited) as waits
    from headlines
    where is_headline
    group by dataset, board
),

standing as (
    select stored_verdicts.*
    from stored_verdicts
    join run_states using (run_id)
    join asked using (dataset, board)
    where state = 'done' and not waits
)

select
    dataset, board, nullif(criterion, '') as criterion,
    coalesce(verdict, 'none') as verdict, entrant, evidence, ranking, at_risk, pair,
    coalesce(notes, note('awaits_score')) as notes,
    cautions,
    case when verdict is null then note('settle') else lead_in end as lead_in,
    case when verdict is null then 'evalstore score' else command end as command,
    coalesce(operands, '') as operands
from asked
left join standing using (dataset, board);
