-- Internal. One row for each ranking whose evidence is thinner than it looks. ranking is its metric or, for scorers, its criterion.
create view caveats as
with ratings as (
    select dataset, unnest(['human:', 'assisted:']) as family, criterion, rater
    from (select distinct dataset, criterion, rater from stored_judgments where not superseded)
    union all
    select dataset, 'preferred:', criterion, rater from stored_preferences where not superseded
),

raters as (
    select distinct dataset, 'systems' as board, family || criterion as ranking, rater from ratings
    union all
    select distinct dataset, 'scorers', criterion, rater from ratings
    union all
    select distinct dataset, 'vectors', unnest(['human_spearman', 'human_ndcg']), rater
    from stored_similarities
    where not superseded
)

select dataset, board, ranking, note('one_rater') as caveat
from raters
group by dataset, board, ranking
having count(*) = 1 and count(rater) = 1
union all
select dataset, 'systems', scorer, note('unchecked_scorer')
from scorers
anti join ratings using (dataset)
where not is_cost and kind != 'rule';
