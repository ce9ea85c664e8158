"""From evidence to a decision: the choice that `score` ends with, and the gate."""
