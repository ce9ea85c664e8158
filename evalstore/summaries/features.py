"""What `learned` knows of a summary: cheap features that need no reference, in any language."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from evalstore.summaries.centrality import latent_lengths, matches
from evalstore.summaries.counts import Floats, SourceNgrams, source_counts
from evalstore.summaries.scorers import SOURCE_SCORERS, icsi_weights, support, tfidf_weights
from evalstore.summaries.topic import Text, Topic

FEATURES: tuple[str, ...] = (
    *("length", "sentences", "sentence_length", "unfinished"),
    *("js1", "js2", "lexrank", "lsa", "icsi", "tfidf1", "keyword_density", "lead_recall"),
    *("support1", "support2", "support3", "weakest_support", "one_source", "weakest_source"),
    *("fragment_length", "splices", "verbatim", "cut_starts", "cut_ends"),
    *("repeated_words", "repeated_trigrams", "redundancy"),
    *("position", "first_position", "inversions", "jumps", "contiguous"),
    *("cohesion", "unconnected", "unintroduced", "first_unintroduced"),
)
# Raise this with any change to what a feature means: stored models are refused by it.
FEATURES_VERSION = 1

_LEAD_SENTENCES = 3
# These two keep the time linear in the length of the summary.
_PLACES_TRIED = 50
_SENTENCES_COMPARED = 50
_FINISHED = re.compile(r"[.!?。．！？।؟…]\W*$")


def features(summary: Text, topic: Topic) -> Floats:
    """The values of `FEATURES`. All are 0 for an empty summary, and `length` for no other."""
    source = topic.derive(_Source)
    if not summary.words:
        return np.zeros(len(FEATURES))
    sentences = [words for words in summary.sentence_ngrams(1, keep_stop=True) if words]
    copies = list(map(source.copied, sentences))
    values = {
        "length": math.log1p(len(summary.words)),
        "sentences": math.log(len(sentences)),
        "sentence_length": _mean(math.log(len(words)) for words in sentences),
        "unfinished": _mean(not _FINISHED.search(sentence) for sentence in summary.sentences),
        **_content(summary, topic, source),
        **_faithfulness(summary, topic, source, copies),
        **_repetition(summary),
        **_discourse(summary, topic, source),
    }
    return np.array([values[name] for name in FEATURES], np.float64)


class _Fragment(NamedTuple):
    """A run of words copied from one source sentence. A new word is a run from sentence −1."""

    sentence: int
    start: int
    size: int


class _Source:
    def __init__(self, topic: Topic) -> None:
        self.sentences = topic.source.sentence_ngrams(1, keep_stop=True)
        self._places = defaultdict[str, list[tuple[int, int]]](list)
        """Each word's sentences, and its places in them."""
        for sentence, words in enumerate(self.sentences):
            for start, word in enumerate(words):
                self._places[word].append((sentence, start))
        self._starts: dict[tuple[str, ...], list[tuple[int, int]]] = {}
        self.position: list[int] = []
        self.lead: set[str] = set()
        self.given: list[set[str]] = []
        for article in topic.sources:
            seen: set[str] = set()
            for position, terms in enumerate(article.sentence_ngrams(1)):
                self.position.append(position)
                self.given.append(seen.intersection(terms))
                seen.update(terms)
                if position < _LEAD_SENTENCES:
                    self.lead.update(terms)

    def copied(self, words: list[str]) -> list[_Fragment]:
        """A sentence as the longest runs that the source holds (Grusky, Naaman and Artzi 2018)."""
        fragments: list[_Fragment] = []
        done = 0
        while done < len(words):
            runs = [self._run(words, done, *place) for place in self._where(words[done : done + 2])]
            last = fragments[-1].sentence if fragments else -1
            best = max(runs, key=lambda run: (run.size, run.sentence == last), default=None)
            fragments.append(best or _Fragment(-1, 0, 1))
            done += fragments[-1].size
        return fragments

    def _where(self, pair: list[str]) -> list[tuple[int, int]]:
        """The first few places of two words in a row or, failing that, of the first of them."""
        key = tuple(pair)
        if key not in self._starts:
            of_first = self._places.get(pair[0], [])
            of_both = (
                (sentence, start)
                for sentence, start in of_first
                if self.sentences[sentence][start : start + len(pair)] == pair
            )
            self._starts[key] = list(islice(of_both, _PLACES_TRIED)) or of_first[:_PLACES_TRIED]
        return self._starts[key]

    def _run(self, words: list[str], done: int, sentence: int, start: int) -> _Fragment:
        others = self.sentences[sentence]
        size, most = 0, min(len(words) - done, len(others) - start)
        while size < most and words[done + size] == others[start + size]:
            size += 1
        return _Fragment(sentence, start, size)


def _content(summary: Text, topic: Topic, source: _Source) -> dict[str, float]:
    """The source scorers, as shares of what the whole source earns so that topics compare."""

    def score(name: str) -> float:
        return SOURCE_SCORERS[name](summary, topic)

    terms = topic.derive(SourceNgrams, 1)
    held = summary.derive(source_counts, topic, 1) > 0
    return {
        "js1": score("js1") if terms.index else -math.log(2),
        "js2": score("js2") if topic.derive(SourceNgrams, 2).index else -math.log(2),
        "lexrank": score("lexrank"),
        "lsa": _share(score("lsa"), topic.derive(latent_lengths).sum()),
        "icsi": _share(score("icsi"), topic.derive(icsi_weights, 2).sum()),
        "tfidf1": _share(score("tfidf1"), topic.derive(tfidf_weights, 1).sum()),
        "keyword_density": _share(np.log(terms.frequency[held]).sum(), summary.ngrams(1).total()),
        "lead_recall": _mean(term in summary.ngrams(1) for term in source.lead),
    }


def _faithfulness(
    summary: Text, topic: Topic, source: _Source, copies: list[list[_Fragment]]
) -> dict[str, float]:
    """Most errors of fact come from new words, and from fusing sentences (Lebanoff et al. 2019)."""
    known = topic.source.ngrams(2, keep_stop=True)
    bigrams = [pairs for pairs in summary.sentence_ngrams(2, keep_stop=True) if pairs]
    one_source = list(map(_share_from_one_sentence, copies))
    fragments = [fragment for copy in copies for fragment in copy]
    starts = [copy[0].sentence < 0 or copy[0].start > 0 for copy in copies]
    ends = [
        last.sentence < 0 or last.start + last.size < len(source.sentences[last.sentence])
        for *_, last in copies
    ]
    return {
        **{f"support{n}": support(summary, topic, n) for n in (1, 2, 3)},
        "weakest_support": min((_mean(map(known.__contains__, b)) for b in bigrams), default=0),
        "one_source": _mean(one_source),
        "weakest_source": min(one_source),
        "fragment_length": math.log(sum(f.size**2 for f in fragments) / len(summary.words)),
        "splices": _mean(math.log(len(copy)) for copy in copies),
        "verbatim": _mean(len(copy) == 1 and copy[0].sentence >= 0 for copy in copies),
        "cut_starts": _mean(starts),
        "cut_ends": _mean(ends),
    }


def _share_from_one_sentence(copy: list[_Fragment]) -> float:
    words: Counter[int] = Counter()
    for fragment in copy:
        words[fragment.sentence] += fragment.size
    return max((n for sentence, n in words.items() if sentence >= 0), default=0) / words.total()


def _repetition(summary: Text) -> dict[str, float]:
    def repeated(ngrams: Counter[str]) -> float:
        return _share(ngrams.total() - len(ngrams), ngrams.total())

    sentences = list(map(set, summary.sentence_ngrams(1)))
    overlaps = (
        _overlap(sentence, later)
        for after, sentence in enumerate(sentences, 1)
        for later in sentences[after : after + _SENTENCES_COMPARED]
    )
    return {
        "repeated_words": repeated(summary.ngrams(1)),
        "repeated_trigrams": repeated(summary.ngrams(3)),
        "redundancy": max(overlaps, default=0),
    }


def _discourse(summary: Text, topic: Topic, source: _Source) -> dict[str, float]:
    """Order against the source's, and the words that tie sentences (Barzilay and Lapata 2008)."""
    origins: list[int] = []
    unconnected: list[bool] = []
    unintroduced: list[float] = []
    seen: set[str] = set()
    sentences = list(map(set, summary.sentence_ngrams(1)))
    for terms, (origin, cosine) in zip(sentences, summary.derive(matches, topic), strict=True):
        if seen:
            unconnected.append(seen.isdisjoint(terms))
        if cosine > 0:
            origins.append(origin)
            # The source had introduced these words by this point, and the summary has not.
            unintroduced.append(len((terms & source.given[origin]) - seen) / len(terms))
        seen |= terms
    # A summary that matches no sentence is placed last, not at the lead.
    places = [source.position[origin] for origin in origins] or [max(source.position)]
    steps = [after - before for before, after in pairwise(origins)]
    return {
        "position": _mean(map(math.log1p, places)),
        "first_position": math.log1p(places[0]),
        "inversions": _mean(step < 0 for step in steps),
        "jumps": _mean(math.log1p(abs(step - 1)) for step in steps),
        "contiguous": _mean(step == 1 for step in steps),
        "cohesion": _mean(_overlap(*pair) for pair in pairwise(sentences)),
        "unconnected": _mean(unconnected),
        "unintroduced": _mean(unintroduced),
        "first_unintroduced": _mean(unintroduced[:1]),
    }


def _overlap(first: set[str], second: set[str]) -> float:
    return _share(len(first & second), math.sqrt(len(first) * len(second)))


def _mean(values: Iterable[float]) -> float:
    listed = list(values)
    return _share(sum(listed), len(listed))


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else 0.0
