-- Internal. The rows of counted_judgments by which scorers and raters are judged. A rating of a text that several versions wrote counts once, for the latest.
create view distinct_judgments as
select dataset, topic, system, criterion, rater, value, text_digest
from counted_judgments
left join (select dataset, system, family, age from series) using (dataset, system)
qualify age is null or age = min(age) over (
    partition by dataset, topic, family, text_digest, criterion, rated_system, blind
);
