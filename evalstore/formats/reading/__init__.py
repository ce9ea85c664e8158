"""From a user's files or data frames to records and checked cells."""
