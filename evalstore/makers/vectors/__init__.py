"""The makers of vectors, and the recipes, texts and models that they work from."""
