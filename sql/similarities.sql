-- One row for each rating of a pair that counts: not superseded, and given to the articles' present texts.
create view similarities as
select pairs.dataset, a, b, rater, value, chosen, pool, pairs.text_digest
from stored_similarities as pairs
join articles as one on one.dataset = pairs.dataset and one.id = pairs.a
join articles as other on other.dataset = pairs.dataset and other.id = pairs.b
where not superseded and pairs.text_digest = pair_digest(one.text_digest, other.text_digest)
order by pairs.dataset, a, b, rater, value;
