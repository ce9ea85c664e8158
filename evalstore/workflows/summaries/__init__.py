"""The steps from summaries to their boards: write, score, fit and rank."""
