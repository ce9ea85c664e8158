-- One row for each vector set: its recipe, its value under each built-in metric, and its costs.
create view vector_results as
with by_metric as (
    select
        dataset,
        vector_set,
        max(value) filter (metric = 'pseudo_f') as pseudo_f,
        max(value) filter (metric = 'davies_bouldin') as davies_bouldin,
        max(value) filter (metric = 'silhouette') as silhouette,
        max(value) filter (metric = 'separation') as separation,
        max(value) filter (metric = 'silhouette_cosine') as silhouette_cosine,
        max(value) filter (metric = 'neighbor_precision') as neighbor_precision,
        max(value) filter (metric = 'v_measure') as v_measure,
        max(value) filter (metric = 'human_spearman') as human_spearman,
        max(value) filter (metric = 'human_ndcg') as human_ndcg,
        max(value) filter (metric = 'search_ndcg') as search_ndcg,
        max(value) filter (metric = 'search_recall') as search_recall,
        max(value) filter (metric = 'search_mrr') as search_mrr,
        max(value) filter (metric = 'related_ndcg') as related_ndcg,
        max(value) filter (metric = 'title_match') as title_match,
        max(value) filter (metric = 'neighbor_overlap') as neighbor_overlap,
        max(value) filter (metric = 'search_judged') as search_judged,
        max(value) filter (metric = 'search_ndcg_judged') as search_ndcg_judged,
        max(value) filter (metric = 'click_ndcg') as click_ndcg,
        min(note) filter (value is null) as note
    from vector_leaderboard
    group by dataset, vector_set
)

select
    dataset, vector_set, method, text, pos, dim,
    pseudo_f, davies_bouldin, silhouette, separation, silhouette_cosine, neighbor_precision,
    v_measure, human_spearman, human_ndcg, note,
    search_ndcg, search_recall, search_mrr, related_ndcg, title_match, neighbor_overlap,
    bytes, seconds, tokens, search_judged, search_ndcg_judged, click_ndcg
from vector_sets
join vector_costs using (dataset, vector_set)
left join by_metric using (dataset, vector_set)
order by dataset, neighbor_precision desc nulls last, human_spearman desc nulls last, vector_set;
