"""Phrases that give a category away, such as a site's name or a section's tag."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalstore.vectors.audit.tokens import Tokens

_MIN_HOLDERS = 10
_MIN_COVERAGE = 0.25
_MIN_PRECISION = 0.95
# Without this, every common word would give away a category that has most of the articles.
_MIN_LIFT = 20
_SEED_TOKENS = 4
_MAX_TOKENS = 12
_KEPT_BY_GROWTH = 0.95
_PER_CATEGORY = 3


class Giveaway(NamedTuple):
    phrase: str
    category: int
    coverage: float
    """The share of the category's articles that hold the phrase."""
    precision: float
    """The share of the articles that hold the phrase that are in the category."""


class _Phrase(NamedTuple):
    starts: NDArray[np.intp]
    length: int

    @property
    def places(self) -> NDArray[np.intp]:
        return self.starts[:, None] + np.arange(self.length)


def giveaways(
    tokens: Tokens, categories: NDArray[np.int32], sizes: NDArray[np.int64]
) -> Iterator[Giveaway]:
    """Each category's commonest giveaways. `sizes` are those of the categories before sampling.

    A long footer holds dozens of telling n-grams. So the commonest is grown into a whole phrase,
    which is struck out before the next is chosen.
    """
    search = _Search.of(tokens, categories, sizes)
    for category, seeds in sorted(search.seeds().items()):
        struck = np.zeros(len(search.codes), np.bool_)
        for _ in range(_PER_CATEGORY):
            left = [
                seed._replace(starts=seed.starts[~struck[seed.places].any(axis=1)])
                for seed in seeds
            ]
            seeds = [seed for seed in left if search.tells(seed, category)]
            if not seeds:
                break
            best = max(seeds, key=lambda seed: search.measure(seed, category))
            grown = search.grow(best, category, struck)
            phrase = search.trim(grown, category)
            struck[grown.places] = struck[phrase.places] = True
            yield Giveaway(
                " ".join(search.spell(phrase)), category, *search.measure(phrase, category)
            )


@dataclass(frozen=True)
class _Search:
    words: list[str]
    codes: NDArray[np.int32]
    """All texts end to end, with -1 before and after each."""
    texts: NDArray[np.int32]
    categories: NDArray[np.int32]
    sizes: NDArray[np.int64]
    sampled: NDArray[np.int64]

    @classmethod
    def of(
        cls, tokens: Tokens, categories: NDArray[np.int32], sizes: NDArray[np.int64]
    ) -> "_Search":
        bounds = np.concatenate([[0], np.cumsum(tokens.lengths)])
        codes, texts = np.insert(tokens.codes, bounds, -1), np.insert(tokens.texts, bounds, -1)
        sampled = np.bincount(categories, minlength=len(sizes))
        return cls(tokens.words.to_pylist(), codes, texts, categories, sizes, sampled)

    def seeds(self) -> dict[int, list[_Phrase]]:
        """The telling n-grams of each category. Only those common in some category are extended."""
        seeds = defaultdict(list)
        starts = np.flatnonzero(self.codes >= 0)
        keys = self.codes[starts].astype(np.int64)
        for length in range(1, _SEED_TOKENS + 1):
            # A stable sort leaves each n-gram's places in the order of the texts.
            order = np.argsort(keys, kind="stable")
            starts, is_first = starts[order], np.diff(keys[order], prepend=-1) != 0
            grams = np.cumsum(is_first) - 1
            bounds = np.append(np.flatnonzero(is_first), len(starts))
            once = is_first | (np.diff(self.texts[starts], prepend=-1) != 0)
            pairs, holders = np.unique(
                grams[once] * len(self.sizes) + self.categories[self.texts[starts[once]]],
                return_counts=True,
            )
            gram, category = np.divmod(pairs, len(self.sizes))
            estimates = holders * self.sizes[category] / self.sampled[category]
            everywhere = np.bincount(gram, estimates)[gram]
            common = self._is_common(holders, category)
            for pair in np.flatnonzero(common & (estimates >= _MIN_PRECISION * everywhere)):
                places = starts[bounds[gram[pair]] : bounds[gram[pair] + 1]]
                seeds[int(category[pair])].append(_Phrase(places.copy(), length))
            following = self.codes[starts + length]
            going_on = np.isin(grams, gram[common], kind="table") & (following >= 0)
            starts, keys = starts[going_on], grams[going_on] * len(self.words) + following[going_on]
        return seeds

    def measure(self, phrase: _Phrase, category: int) -> tuple[float, float]:
        """Coverage and precision, with each category weighted back to its size."""
        holders = self._holders(phrase)
        estimates = holders * self.sizes / np.maximum(self.sampled, 1)
        coverage = holders[category] / self.sampled[category]
        return float(coverage), float(estimates[category] / estimates.sum())

    def tells(self, phrase: _Phrase, category: int) -> bool:
        if not self._is_common(self._holders(phrase)[category], category):
            return False
        _, precision = self.measure(phrase, category)
        inside, outside = self.sizes[category], self.sizes.sum() - self.sizes[category]
        lifted = precision * outside >= _MIN_LIFT * (1 - precision) * inside
        # With only a few articles outside, a phrase can be absent from them all by chance.
        testable = self.sampled.sum() - self.sampled[category] >= _MIN_LIFT
        return bool(precision >= _MIN_PRECISION and lifted and testable)

    def grow(self, phrase: _Phrase, category: int, struck: NDArray[np.bool_]) -> _Phrase:
        """Add the tokens that nearly always stand beside the phrase."""
        needed = _KEPT_BY_GROWTH * self._occurrences(phrase, category)
        for leftwards in (True, False):
            while phrase.length < _MAX_TOKENS:
                beside = phrase.starts - 1 if leftwards else phrase.starts + phrase.length
                codes = np.where(struck[beside], -1, self.codes[beside])
                usual = np.bincount(codes + 1).argmax() - 1
                longer = _Phrase(phrase.starts[codes == usual] - leftwards, phrase.length + 1)
                steady = usual >= 0 and self._occurrences(longer, category) >= needed
                if not (steady and self.tells(longer, category)):
                    break
                phrase = longer
        return phrase

    def trim(self, phrase: _Phrase, category: int) -> _Phrase:
        """All occurrences of the phrase, less the punctuation at its ends if it tells without."""
        codes = self.codes[phrase.places[0]]
        worded = [i for i, word in enumerate(self.spell(phrase)) if any(map(str.isalnum, word))]
        if worded and self.tells(bare := self._find(codes[worded[0] : worded[-1] + 1]), category):
            return bare
        return self._find(codes)

    def spell(self, phrase: _Phrase) -> list[str]:
        return [self.words[code] for code in self.codes[phrase.places[0]]]

    def _find(self, codes: NDArray[np.int32]) -> _Phrase:
        starts = np.flatnonzero(self.codes == codes[0])
        for offset, code in enumerate(codes):
            starts = starts[self.codes[starts + offset] == code]
        return _Phrase(starts, len(codes))

    def _occurrences(self, phrase: _Phrase, category: int) -> int:
        return int((self.categories[self.texts[phrase.starts]] == category).sum())

    def _holders(self, phrase: _Phrase) -> NDArray[np.int64]:
        texts = np.unique(self.texts[phrase.starts])
        return np.bincount(self.categories[texts], minlength=len(self.sizes))

    def _is_common(
        self, holders: NDArray[np.int64], category: int | NDArray[np.int64]
    ) -> NDArray[np.bool_]:
        return (holders >= _MIN_HOLDERS) & (holders >= _MIN_COVERAGE * self.sampled[category])
