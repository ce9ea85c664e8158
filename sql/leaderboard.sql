-- One row for each entrant of each headline ranking.
create view leaderboard as
with candidates as (
    select
        standings.*,
        -- Systems are ranked by people where there are judgments, else by the best stand-in for them.
        case
            when board != 'systems' or scorers.kind is null then 1
            when metric = 'rouge2_f' then 2
            when scorers.kind = 'imported' and not is_cost then 3
            when metric = 'js1' then 4
        end as preference
    from standings
    left join scorers on scorers.dataset = standings.dataset and scorers.scorer = metric
    where sliced_by = '' and case board
        when 'vectors' then metric in ('neighbor_precision', 'human_spearman', 'human_ndcg')
        when 'scorers' then level = 'summary' and metric = 'spearman'
        else board = 'systems'
    end
    qualify preference = min(preference) over (partition by standings.dataset, board)
),

headlines as (
    select * replace (concat_ws(':', metric, nullif(criterion, '')) as metric)
    from candidates
)

select dataset, board, metric, rank, entrant, value, ci_low, ci_high, tier, note
from headlines
order by
    dataset,
    list_position(['vectors', 'scorers', 'systems'], board),
    metric != 'neighbor_precision',
    metric,
    rank nulls last,
    entrant;
