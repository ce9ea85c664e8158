-- One row for each judged summary, criterion and scorer, widest gap first. Places run from 0 (worst of its topic) to 1 (best).
create view disagreements as
with human as (
    select
        dataset, topic, system, criterion, round(avg(value), 10) as human,
        case when lower_is_better then -human else human end as merit
    from distinct_judgments
    left join criterion_traits using (dataset, criterion)
    group by dataset, topic, system, criterion, lower_is_better
),

paired as (
    select dataset, criterion, scorer, topic, system, human, merit, round(value, 10) as score, explanation
    from human
    join score_states using (dataset, topic, system)
    semi join (select dataset, name as scorer from entrants where board = 'scorers') using (dataset, scorer)
    where value is not null
),

-- Tied summaries share the middle of the places that they span.
placed as (
    select
        *,
        (1 + percent_rank() over (topics order by merit)
            - percent_rank() over (topics order by merit desc)) / 2 as human_place,
        (1 + percent_rank() over (topics order by score)
            - percent_rank() over (topics order by score desc)) / 2 as scorer_place
    from paired
    window topics as (partition by dataset, criterion, scorer, topic)
)

select
    dataset, criterion, scorer, topic, family as system, human, score, human_place, scorer_place,
    round(scorer_place - human_place, 10) as gap,
    text, explanation, version, sample
from placed
join outputs using (dataset, topic, system)
order by dataset, criterion, scorer, abs(gap) desc, topic, placed.system;
