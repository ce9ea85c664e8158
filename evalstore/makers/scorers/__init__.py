"""The makers of scores, and the catalogue of the scorers that a dataset can have."""
