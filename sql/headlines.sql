-- Internal. The rows of standings, each with its ranking's short name and whether that ranking is a headline.
create view headlines as
-- Any rating of a summary's text makes it judged, so counted_judgments, which is slow, is not needed.
with judged as (
    select dataset, criterion, count(distinct family) as systems
    from stored_judgments
    join outputs using (dataset, topic, text_digest)
    where not superseded and not lapsed
    group by all
),

compared as (
    select distinct dataset, criterion, true as has_preferences from stored_preferences
),

-- Of the candidates for one headline, the one with the lowest choice is taken.
candidates as (
    select
        standings.* exclude (dataset, criterion), dataset, criterion,
        case when board = 'scorers' then metric || ':' || criterion else metric end as name,
        case board
            when 'vectors' then case
                when metric in (
                    'neighbor_precision', 'human_spearman', 'human_ndcg',
                    'search_ndcg', 'click_ndcg', 'related_ndcg', 'title_match'
                ) then 1
            end
            -- Systems are ranked by people if possible, else by the best stand-in for them.
            when 'systems' then case
                when kind is null then 1
                -- A model that chooses may have been asked about only some of the systems.
                when chooses then case when not bool_or(state in ('incomplete', 'apart')) over ranking then 2 end
                when kind = 'graded' then 2
                when metric = 'rouge2_f' then 3
                when kind = 'imported' and not is_cost then 4
                when metric = 'js1' then 5
            end
            -- Fewer than four systems make too short a ranking within a topic.
            when 'scorers' then case
                when metric = 'spearman' and level in ('summary', 'within') then
                    ((level = 'within') != coalesce(systems < 4, false))::int
                    + 2 * (count(value) over ranking = 0)::int
                when metric in ('auroc', 'failures_caught', 'false_alarms', 'kappa') then 1
                when metric = 'pairwise_accuracy' and has_preferences then 1
            end
        end as choice
    from standings
    left join judged using (dataset, criterion)
    left join compared using (dataset, criterion)
    left join (select dataset, scorer as metric, kind, is_cost from scorers) using (dataset, metric)
    left join (select distinct dataset, scorer as metric, true as chooses from model_preferences)
        using (dataset, metric)
    where not (board = 'scorers' and entrant != 'learned:' || criterion
        and (dataset, entrant) in (select dataset, scorer from scorers where kind = 'fitted'))
    window ranking as (partition by dataset, board, metric, criterion, level, sliced_by, slice)
)

select
    *,
    coalesce(choice = min(choice) over (
        partition by dataset, board, sliced_by, slice, case when board != 'systems' then name end
    ), false) as is_headline
from candidates;
