"""The steps from articles to the vector board: split, tokenise, build and measure."""
