-- One row for each entrant of each headline ranking.
create view leaderboard as
with vector_rows as (
    select
        dataset, 'vectors' as board, metric, rank, vector_set as entrant,
        value, ci_low, ci_high, tier, note
    from vector_leaderboard
    where metric in ('neighbor_precision', 'human_spearman', 'human_ndcg')
),

scorer_rows as (
    select
        dataset, 'scorers', 'spearman:' || criterion, rank, scorer,
        value, ci_low, ci_high, tier, note
    from scorer_leaderboard
    where level = 'summary' and measure = 'spearman'
),

-- Systems are ranked by people where there are judgments, else by the best stand-in for them.
system_rows as (
    select
        dataset, 'systems', scorer, rank, system,
        value, ci_low, ci_high, tier, note
    from system_leaderboard
    left join scorers using (dataset, scorer)
    where starts_with(scorer, 'human:') or imported or scorer in ('rouge2_f', 'js1')
    qualify rank() over (
        partition by dataset
        order by starts_with(scorer, 'human:') desc, scorer = 'rouge2_f' desc, imported desc
    ) = 1
),

boards as (
    select * from vector_rows
    union all select * from scorer_rows
    union all select * from system_rows
)

select dataset, board, metric, rank, entrant, value, ci_low, ci_high, tier, note
from boards
order by
    dataset,
    list_position(['vectors', 'scorers', 'systems'], board),
    metric != 'neighbor_precision',
    metric,
    rank nulls last,
    entrant;
