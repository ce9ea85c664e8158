"""Article vectors: how to build them and how to judge them."""
