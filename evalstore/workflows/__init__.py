"""One module for each command. vectors/, summaries/ and judging/ hold the steps that they share."""
