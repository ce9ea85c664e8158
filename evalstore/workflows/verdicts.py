"""The words for being ahead. The views word all else that a result may not be taken to mean."""

from evalstore.registry import BY_PEOPLE
from evalstore.store.results import Key


def ahead(key: Key, higher_is_better: bool = True, *, of_all: bool = False) -> str:
    """What follows the name of the entrant that is ahead of another, or `of_all`.

    An automatic scorer cannot say which system is better: people often order them otherwise.
    """
    if key.board != "systems" or key.metric.startswith(BY_PEOPLE):
        return "leads" if of_all else "is better"
    if higher_is_better:
        return f"scores {'highest' if of_all else 'higher'} on {key.metric}"
    return f"costs {'least' if of_all else 'less'} in {key.metric}"
