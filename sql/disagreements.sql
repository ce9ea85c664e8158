-- One row for each judged summary, criterion and scorer, widest gap first. Places run from 0 (worst of its topic) to 1 (best).
create view disagreements as
with human as (
    select dataset, topic, system, criterion, round(avg(value), 10) as human
    from judgments
    group by all
),

paired as (
    select dataset, criterion, scorer, topic, system, human, round(value, 10) as score, explanation
    from human
    join score_states using (dataset, topic, system)
    where value is not null and not is_cost
),

-- Tied summaries share the middle of the places that they span.
placed as (
    select
        *,
        (1 + percent_rank() over (topics order by human)
            - percent_rank() over (topics order by human desc)) / 2 as human_place,
        (1 + percent_rank() over (topics order by score)
            - percent_rank() over (topics order by score desc)) / 2 as scorer_place
    from paired
    window topics as (partition by dataset, criterion, scorer, topic)
)

select
    dataset, criterion, scorer, topic, system, human, score, human_place, scorer_place,
    round(scorer_place - human_place, 10) as gap,
    text, explanation
from placed
join summaries using (dataset, topic, system)
order by dataset, criterion, scorer, abs(gap) desc, topic, system;
