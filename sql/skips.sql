-- Internal. One row for each skip on the rating page that was not undone.
create view skips as
select dataset, task, part
from rating_steps
anti join (select dataset, item as step from rating_steps where action = 'undo') using (dataset, step)
where action = 'skip';
