"""Whatever makes items: embedders, scorers, judges and writers.

Each is a `maker.Maker`, in a file of its own, and `loop.make` runs them all.
"""
