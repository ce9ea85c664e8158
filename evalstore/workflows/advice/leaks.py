"""What flatters a dataset's vector sets, and which of them it reaches."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from evalstore.store import catalog, tables
from evalstore.store.session import Session
from evalstore.store.states import State
from evalstore.workflows.advice.words import Words

_NEGLIGIBLE = 0.01
Recipe = Mapping[str, Any]


class Giveaway(NamedTuple):
    phrase: str
    category: str
    parts: Sequence[str]
    excerpts: Sequence[str]

    def dropped_by(self, recipe: Recipe, languages: Sequence[str]) -> float | None:
        """The share of its words that the recipe's drops remove, where it stands in articles. None
        if the recipe reads none of them anyway, as when it keeps only nouns."""
        from evalstore.workflows.vectors.corpora import reading  # These take a while to import.
        from evalstore.workflows.vectors.recipes import Wording

        # A recipe's own dictionaries may be gone, and the audit read without them.
        whole = Wording(pos=recipe["pos"], stem=recipe["stem"])
        cut = replace(whole, drop=recipe["drop"], drop_pattern=recipe["drop_pattern"])
        before, after = reading(whole, languages), reading(cut, languages)
        own, present, dropped = {*before(self.phrase).split(), *self.phrase.split()}, 0, 0
        for excerpt in self.excerpts:
            read = Counter(before(excerpt).split())
            gone = read - Counter(after(excerpt).split())
            present += len(own & read.keys())
            dropped += len(own & gone.keys())
        return dropped / present if present else None


def _examples(giveaways: Sequence[Giveaway]) -> Iterator[Giveaway]:
    """One for each category: its longest, which is the least likely to be an honest topic word."""
    for category in dict.fromkeys(each.category for each in giveaways):
        own = (each for each in giveaways if each.category == category)
        yield max(own, key=lambda each: len(each.phrase))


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
        sets = catalog.vector_sets(session)
        recipes = {
            name: recipe
            for name, each in sets.items()
            if each.recipe
            and (recipe := sets.get(each.recipe["settings"].get("parent"), each).recipe)
        }
        giveaways = list(map(Giveaway._make, found["giveaways"]))
        return cls(True, giveaways, found["share"], recipes, catalog.languages(session))

    def read_by(self, name: str) -> list[Giveaway]:
        """An imported set is taken to have read them all. So is one that drops nothing, which
        spares most commands the tokenizer."""
        text = self.recipes.get(name, {}).get("text", "full")
        within = [each for each in self.giveaways if text in ("full", *each.parts)]
        return [each for each in within if not self._drops(name) or self._left(name, each)]

    def exposure(self, name: str) -> float:
        """How many giveaways a set reads, counting parts of them."""
        return sum(self._left(name, each) for each in self.read_by(name))

    def unfair(self, name: str, rival: str) -> Giveaway | None:
        """A giveaway that one set reads, and that its rival drops more of."""
        for each in self.read_by(name) if self._drops(rival) else ():
            if self._dropped(rival, each) and self._left(rival, each) < self._left(name, each):
                return each
        return None

    def _drops(self, name: str) -> bool:
        return any(map(self.recipes.get(name, {}).get, ("drop", "drop_pattern")))

    def _left(self, name: str, giveaway: Giveaway) -> float:
        return 0 if (dropped := self._dropped(name, giveaway)) is None else 1 - dropped

    def _dropped(self, name: str, giveaway: Giveaway) -> float | None:
        if not self.recipes.get(name, {}).get("pos"):
            return 0
        if (key := (name, giveaway.phrase)) not in self._tried:
            self._tried[key] = giveaway.dropped_by(self.recipes[name], self.languages)
        return self._tried[key]

    def cautions(self, on_categories: Sequence[str], say: Words) -> Iterator[str]:
        """`on_categories` are the sets that those rank."""
        if not self.looked:
            yield say("Leaks have not been looked for. evalstore audit does that.")
        read = {each.phrase for name in on_categories for each in self.read_by(name)}
        if named := [
            say("“{phrase}” ({category})", phrase=each.phrase, category=each.category)
            for each in _examples([each for each in self.giveaways if each.phrase in read])
        ]:
            leak = (
                "Phrases give a category away: {phrases}. Any that is a label, such as a site's "
                "name, flatters the scores on categories. See evalstore audit."
            )
            yield say(leak, phrases=say.names(named))
        if self.recipes and self.share >= _NEGLIGIBLE:
            leak = (
                "{share} of the evaluation articles copy a training article, wholly or nearly, "
                "which flatters vectors that were trained on them. See evalstore audit."
            )
            yield say(leak, share=f"{self.share:.0%}")
