"""The words for being ahead. The views word all else that a result may not be taken to mean."""

from evalstore.registry import BY_PEOPLE
from evalstore.store.results import Key


def ahead(key: Key, higher_is_better: bool = True) -> str:
    """What follows the name of the entrant that is ahead of another.

    An automatic scorer cannot say which system is better: people often order them otherwise.
    """
    if key.board != "systems" or key.metric.startswith(BY_PEOPLE):
        return "is better"
    return f"scores higher on {key.metric}" if higher_is_better else f"costs less in {key.metric}"
