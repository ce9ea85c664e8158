"""What flatters a dataset's vector sets, and which of them it reaches."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from evalstore.makers.vectors import corpora
from evalstore.makers.vectors.recipes import Wording
from evalstore.notes import Note, Notes, joined
from evalstore.store import catalog, entrants, tables
from evalstore.store.session import Session
from evalstore.store.states import State

_NEGLIGIBLE = 0.01
_EXAMPLES = 2
Recipe = Mapping[str, Any]


class Giveaway(NamedTuple):
    phrase: str
    category: str
    parts: Sequence[str]
    excerpts: Sequence[str]

    def dropped_by(self, recipe: Recipe, languages: Sequence[str]) -> float | None:
        """The share of its words that the recipe's drops remove, where it stands in articles. None
        if the recipe reads none of them anyway, as when it keeps only nouns."""
        # A recipe's own dictionaries may be gone, and the audit read without them.
        whole = Wording(pos=recipe["pos"], stem=recipe["stem"])
        cut = replace(whole, drop=recipe["drop"], drop_pattern=recipe["drop_pattern"])
        before = corpora.reading(whole, languages)
        after = corpora.reading(cut, languages)
        words = {*before(self.phrase).split(), *self.phrase.split()}
        present = dropped = 0
        for excerpt in self.excerpts:
            read = Counter(before(excerpt).split())
            gone = read - Counter(after(excerpt).split())
            present += len(words & read.keys())
            dropped += len(words & gone.keys())
        return dropped / present if present else None


def _examples(giveaways: Sequence[Giveaway]) -> Iterator[Giveaway]:
    """One for each category: its longest, which is the least likely to be an honest topic word."""
    for category in dict.fromkeys(giveaway.category for giveaway in giveaways):
        own = (giveaway for giveaway in giveaways if giveaway.category == category)
        yield max(own, key=lambda giveaway: len(giveaway.phrase))


def can_matter(session: Session) -> bool:
    """Giveaways flatter scores on categories, and copies flatter sets that are built here."""
    built = session.first(tables.vector_sets, where="recipe not null")
    return bool(built or session.first(tables.articles, where="category not null"))


@dataclass(frozen=True)
class Leaks:
    looked: bool = True
    giveaways: Sequence[Giveaway] = ()
    """Those in the most articles come first."""
    share: float = 0
    """Of the evaluation articles, those that copy a training article, wholly or nearly."""
    recipes: Mapping[str, Recipe] = field(default_factory=dict)
    """Of the built sets. A shrunken one has its parent's."""
    languages: Sequence[str] = ("en",)
    _tried: dict[tuple[str, str], float | None] = field(default_factory=dict, repr=False)

    @classmethod
    def read(cls, session: Session, found: Mapping[str, Any] | None) -> "Leaks":
        """What an audit has just `found`, or else `score`'s while that holds."""
        if found is None:
            run = catalog.last_run(session, "audit")
            if not (run and run.state == State.DONE):
                return cls(looked=not can_matter(session))
            found = json.loads(run.details)
        sets = entrants.vector_sets(session)
        recipes = {}
        for name, vector_set in sets.items():
            origin = sets[vector_set.parents[0]] if vector_set.parents else vector_set
            if origin.recipe:
                recipes[name] = origin.recipe
        giveaways = list(map(Giveaway._make, found["giveaways"]))
        return cls(True, giveaways, found["share"], recipes, catalog.languages(session))

    def read_by(self, name: str) -> list[Giveaway]:
        """An imported set is taken to have read them all. So is one that drops nothing, which
        spares most commands the tokenizer."""
        text = self.recipes.get(name, {}).get("text", "full")
        within = [giveaway for giveaway in self.giveaways if text in ("full", *giveaway.parts)]
        return [
            giveaway for giveaway in within if not self._drops(name) or self._left(name, giveaway)
        ]

    def exposure(self, name: str) -> float:
        """How many giveaways a set reads, counting parts of them."""
        return sum(self._left(name, giveaway) for giveaway in self.read_by(name))

    def unfair(self, name: str, rival: str) -> Giveaway | None:
        """A giveaway that one set reads, and that its rival drops more of."""
        if not self._drops(rival):
            return None
        for giveaway in self.read_by(name):
            if self._dropped(rival, giveaway) and self._left(rival, giveaway) < self._left(
                name, giveaway
            ):
                return giveaway
        return None

    def _drops(self, name: str) -> bool:
        return any(map(self.recipes.get(name, {}).get, ("drop", "drop_pattern")))

    def _left(self, name: str, giveaway: Giveaway) -> float:
        dropped = self._dropped(name, giveaway)
        return 0 if dropped is None else 1 - dropped

    def _dropped(self, name: str, giveaway: Giveaway) -> float | None:
        if not self.recipes.get(name, {}).get("pos"):
            return 0
        key = name, giveaway.phrase
        if key not in self._tried:
            self._tried[key] = giveaway.dropped_by(self.recipes[name], self.languages)
        return self._tried[key]

    def cautions(self, session: Session, guess: str | None, *, on_categories: bool) -> Notes:
        """What to say beside a verdict. Giveaways matter only to one that rests on a proxy."""
        if not self.looked:
            return (Note("leaks_unseen"),)
        of_giveaways = None
        if on_categories and self.giveaways:
            ranked = {"board": "vectors", "metric": "neighbor_precision", "sliced_by": ""}
            rows = session.find(
                tables.results, "entrant", order_by="value desc", state="done", **ranked
            )
            of_giveaways = self.of_giveaways(guess, [name for (name,) in rows])
        has_copies = self.recipes and self.share >= _NEGLIGIBLE
        return joined(
            of_giveaways, Note("copies", share=f"{self.share:.0%}") if has_copies else None
        )

    def of_giveaways(self, guess: str | None, ranked: Sequence[str]) -> Note | None:
        """`ranked` are the sets that categories rank, best first.

        Of those that drop a giveaway which the best guess reads, the cleanest is named.
        """
        unfair = {name: self.unfair(guess, name) for name in ranked} if guess else {}
        if cleaner := [name for name, giveaway in unfair.items() if giveaway]:
            best = min(cleaner, key=self.exposure)
            giveaway = unfair[best]
            assert giveaway
            return Note("unfair_giveaway", phrase=giveaway.phrase, name=guess, rival=best)
        read = {giveaway.phrase for name in ranked for giveaway in self.read_by(name)}
        examples = list(_examples([g for g in self.giveaways if g.phrase in read]))[:_EXAMPLES]
        phrases = ", ".join(f"“{giveaway.phrase}”" for giveaway in examples)
        return Note("giveaways", phrases=phrases) if examples else None
