"""`judge`."""

from evalstore.cli.options import DEFAULT_DB, DEFAULT_WAIT, Dataset, Db, Wait, open_store


def judge(dataset: Dataset = None, db: Db = DEFAULT_DB, wait: Wait = DEFAULT_WAIT) -> None:
    """Collect ratings on a blind local page."""
    open_store(db, dataset, wait).judge()
