-- One row for each criterion and measure of how well the raters agree among themselves.
create view rater_agreement as
select dataset, criterion, nullif(level, '') as level, metric as measure, value, n, note
from standings
where board = 'raters'
order by dataset, criterion, level nulls last, measure;
