"""Normalising text and cutting it into sentences and tokens."""
