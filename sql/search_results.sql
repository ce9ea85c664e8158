-- One row for each article that an imported run found for a query. Of equal scores, the lower id has the better rank.
create view search_results as
select
    dataset, searcher as run, query,
    generate_subscripts(articles, 1) as rank, unnest(articles) as article, unnest(scores) as score
from found_articles;
