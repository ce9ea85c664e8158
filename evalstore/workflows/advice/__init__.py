"""What the boards come to, in plain words. `score` ends with it, and the report opens with it."""
