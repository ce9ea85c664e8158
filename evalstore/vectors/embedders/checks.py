"""Checks of settings, worded as the options that carry them."""

from collections.abc import Sequence

from evalstore.errors import UsageError

POOLINGS = ("sum", "tfidf", "sif")
MAX_DIM = 4096


def check_whole(name: str, value: object, least: int, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        raise UsageError(f"--{name} is {value!r}. Give a whole number from {least:,} to {most:,}.")


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise UsageError(f"--{name} is {value!r}. Choose from {', '.join(choices)}.")


def check_dim(dim: object) -> None:
    # In one dimension, every unit vector is 1 or -1.
    check_whole("dim", dim, 2, MAX_DIM)


def check_seed(seed: object) -> None:
    check_whole("seed", seed, 0, 2**32 - 1)


def check_text(name: str, value: object) -> None:
    if not isinstance(value, str):
        raise UsageError(f'--{name} is text, such as "query: ".')
