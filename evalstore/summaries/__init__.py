"""Summary scorers (θ) and the optimisers (O) that turn them into summarisers."""
