-- An article's k nearest articles under each vector set, by cosine. Its copies and zero vectors are left out.
create macro neighbors(article, k := 5, in_dataset := null) as table
with nonzero as not materialized (
    select vectors.dataset, vector_set, article_id, vector, copy_key
    from vectors
    join articles on articles.dataset = vectors.dataset and articles.id = vectors.article_id
    where list_max(vector) > 0 or list_min(vector) < 0
),

queries as (
    select * from nonzero
    where article_id = article and dataset = coalesce(in_dataset, dataset)
),

nearest as (
    select
        dataset,
        vector_set,
        candidates.article_id as id,
        list_cosine_similarity(queries.vector::double[], candidates.vector::double[]) as cosine,
        row_number() over (partition by dataset, vector_set order by cosine desc, id) as rank
    from nonzero as candidates
    join queries using (dataset, vector_set)
    where candidates.copy_key != queries.copy_key
    qualify rank <= k
)

select
    dataset, vector_set, rank, id, cosine, category, coalesce(title, left(body, 80)) as title
from nearest
join articles using (dataset, id)
order by dataset, vector_set, rank;
