"""The board of systems: the value of each under each scorer, and by people."""
