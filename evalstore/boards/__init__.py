"""The boards. Each is a `board.Board`, which only says what it ranks and gathers the evidence.

`loop.fill` fills them all, and `pairs.pairs` sets two entrants of any against each other.
"""
