"""The board of scorers: how well each agrees with people."""
