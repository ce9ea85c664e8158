"""The errors that a user can act on. Each message says what is wrong, where, and what to do."""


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
