-- One row for each recipe that was built with several seeds, and metric: how far the luck of training moves it.
create view vector_seeds as
select
    dataset, metric, list(vector_set order by vector_set) as vector_sets,
    avg(value) as mean, stddev_samp(value) as seed_sd
from vector_leaderboard
join vector_sets using (dataset, vector_set)
where value is not null and recipe is not null
group by dataset, metric, method, regexp_replace(recipe, '"seed": \d+', '')
having count(*) > 1
order by dataset, metric, mean desc;
