"""From evidence to a decision. `checks.py` has the gate's rule, and `rule.py` builds on it."""
