"""What flatters a dataset's vector sets, and which of them it reaches."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evalstore.store import catalog, tables
from evalstore.store.session import Session
from evalstore.store.states import State
from evalstore.workflows.advice.words import Words

_NEGLIGIBLE = 0.01
Recipe = Mapping[str, Any]


class Giveaway(NamedTuple):
    tokens: str
    written: str
    category: str
    part: str

    def is_dropped_by(self, recipe: Recipe, languages: Sequence[str]) -> bool:
        """Whether it lies within a phrase that is dropped, or patterns take all its tokens."""
        if not (recipe["drop"] or recipe["drop_pattern"]):
            return False
        from evalstore.text.tokens import Tokenizer  # These take a while to import.
        from evalstore.vectors.corpus import dropping

        typed = recipe["drop"]
        read = [Tokenizer(code).words(phrase).raw for phrase in typed for code in languages]
        within = any(f" {self.tokens} " in f" {phrase} " for phrase in (*typed, *read))
        return within or not dropping([], recipe["drop_pattern"])(self.tokens)


def _examples(giveaways: Sequence[Giveaway]) -> Iterator[Giveaway]:
    """One for each category: its longest, which is the least likely to be an honest topic word."""
    for category in dict.fromkeys(each.category for each in giveaways):
        own = (each for each in giveaways if each.category == category)
        yield max(own, key=lambda each: each.tokens.count(" "))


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
        """An imported set is taken to have read them all."""
        if not (recipe := self.recipes.get(name)):
            return list(self.giveaways)
        within = (each for each in self.giveaways if recipe["text"] in ("full", each.part))
        return [each for each in within if not each.is_dropped_by(recipe, self.languages)]

    def unfair(self, name: str, rival: str) -> Giveaway | None:
        """A giveaway that one set reads, and that its rival was told to drop."""
        recipe = self.recipes.get(rival)
        return next(
            (g for g in self.read_by(name) if recipe and g.is_dropped_by(recipe, self.languages)),
            None,
        )

    def cautions(self, on_categories: Sequence[str], say: Words) -> Iterator[str]:
        """`on_categories` are the sets that those rank."""
        if not self.looked:
            yield say("Leaks have not been looked for. evalstore audit does that.")
        read = {each for name in on_categories for each in self.read_by(name)}
        if named := [
            say("“{phrase}” ({category})", phrase=each.written, category=each.category)
            for each in _examples([each for each in self.giveaways if each in read])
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
