"""The HTML report and the rating page."""
