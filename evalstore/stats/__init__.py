"""Statistics on arrays: correlations, resampling and significance."""
