-- One row for each vector set: its recipe, then its value under each built-in metric.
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
        min(note) filter (value is null) as note
    from vector_leaderboard
    group by dataset, vector_set
)

select
    dataset, vector_set, method, text, pos, dim,
    pseudo_f, davies_bouldin, silhouette, separation, silhouette_cosine, neighbor_precision,
    v_measure, human_spearman, human_ndcg, note
from vector_sets
left join by_metric using (dataset, vector_set)
order by dataset, neighbor_precision desc nulls last, human_spearman desc nulls last, vector_set;
