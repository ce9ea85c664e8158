"""The kinds of input, each declared once in a file of its own.

`ingest`, `export`, `status`, `check` and `remove` are written against those declarations. A new
kind is such a file, its table in `store/tables.py` and the migration, and its entry below.
"""

from evalstore.inputs.articles import Articles
from evalstore.inputs.clicks import Clicks
from evalstore.inputs.criteria import Criteria
from evalstore.inputs.judgments import Judgments
from evalstore.inputs.labels import Labels
from evalstore.inputs.model_preferences import ModelPreferences
from evalstore.inputs.preferences import Preferences
from evalstore.inputs.references import References
from evalstore.inputs.replies import Replies
from evalstore.inputs.rules import Rules
from evalstore.inputs.runs import Runs
from evalstore.inputs.scores import Scores
from evalstore.inputs.search import Queries, Related, Relevance
from evalstore.inputs.settings import Settings
from evalstore.inputs.similarities import Pools, Similarities
from evalstore.inputs.summaries import Summaries
from evalstore.inputs.vectors import QueryVectors, Vectors
from evalstore.store import digests
from evalstore.store.session import Session

_IN_ORDER = (
    Articles,
    Summaries,
    References,
    Judgments,
    Preferences,
    Criteria,
    Scores,
    ModelPreferences,
    Rules,
    Replies,
    Queries,
    Relevance,
    Runs,
    Related,
    Clicks,
    Labels,
    Similarities,
    Pools,
    Vectors,
    QueryVectors,
    Settings,
)
KINDS = {kind.name: kind() for kind in _IN_ORDER}
"""In an order in which each finds what it refers to."""


def input_digests(session: Session) -> dict[str, str]:
    """The digest of each input, by its name. Neither settings nor results are among them."""
    found = dict[str, str]()
    for kind in KINDS.values():
        if kind.name != Settings.name and (parts := kind.parts(session)):
            found |= digests.Digest.of(kind.table).compute(session, list(filter(None, parts)))
    return found
