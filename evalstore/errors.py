"""The errors that a user can act on. Each message says what is wrong, where, and what to do."""

from collections.abc import Collection
from difflib import get_close_matches


class EvalstoreError(Exception):
    """A failure with a known cause. The command line prints it without a traceback."""


class UsageError(EvalstoreError):
    """An option or argument is wrong."""


class InputError(EvalstoreError):
    """A file or a row cannot be taken as it is."""


class StoreError(EvalstoreError):
    """The store cannot be opened, read or written."""


class StoreBusyError(StoreError):
    """Another process held the store for longer than we were willing to wait."""


class TooLittleDataError(EvalstoreError):
    """A method cannot run on what there is. Its job is skipped with this note, not failed."""


def unknown(what: str, name: object, known: Collection[str]) -> UsageError:
    """The error for a name that is none of the `known`, with the nearest of them."""
    choices = f"Choose from {', '.join(known)}." if known else "There are none."
    return UsageError(f'There is no {what} "{name}". {nearest(name, known)}{choices}')


def nearest(name: object, known: Collection[str]) -> str:
    """A question that names the nearest of the `known`, and a space. Empty if none is near."""
    near = get_close_matches(str(name), list(known), 1)
    return f'Did you mean "{near[0]}"? ' if near else ""
