"""The board of vector sets, and of the baseline of search."""
