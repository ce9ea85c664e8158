-- One row for each query and article that have a label: the mean of its labels. Above 0 is relevant.
create view relevance as
select dataset, query, article, list_avg(list_sort(list(value))) as value
from stored_relevance
where not superseded
group by dataset, query, article;
