"""What the rating page and the rating sheets share: the tasks, the raters, and the journal."""
