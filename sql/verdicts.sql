-- One row for each question that a dataset can answer: which vectors, which system, and for each criterion which scorer.
create view verdicts as
with quoted as (
    select
        *,
        case
            when regexp_full_match(dataset, '[\w.-]+') then dataset
            else '''' || replace(dataset, '''', '''"''"''') || ''''
        end as for_a_shell
    from verdict_states
)

select
    dataset, board, criterion, verdict, entrant, evidence, ranking, at_risk,
    worded(list_concat(notes, cautions, lead_in))
        || coalesce(command || ' --dataset ' || for_a_shell || operands, '') as note
from quoted
order by dataset, list_position(['vectors', 'systems', 'scorers'], board), criterion;
