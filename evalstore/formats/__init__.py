"""A user's file to checked rows (`reading`), and rows to files (`writing`)."""
