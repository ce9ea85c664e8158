"""Running jobs on this machine or on Dask, and saving their outcomes. Nothing here knows what a
job computes."""
