"""The scorers that need no reference."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evalstore.summaries import grounds
from evalstore.summaries.centrality import SentenceScorer, latent_lengths, page_ranks
from evalstore.summaries.counts import Floats, SourceNgrams, source_counts
from evalstore.summaries.divergence import JensenShannon, KullbackLeibler
from evalstore.summaries.objectives import Coverage
from evalstore.summaries.topic import Text, Theta, Topic

__all__ = ["SOURCE_SCORERS", "Theta", "length", "support"]


@dataclass(frozen=True)
class NgramScorer:
    """The sum of the weights of the summary's distinct n-grams."""

    n: int
    weigh: Callable[[Topic, int], Floats]

    def __call__(self, summary: Text, topic: Topic) -> float:
        held = summary.derive(source_counts, topic, self.n) > 0
        return float(topic.derive(self.weigh, self.n)[held].sum())

    def coverage(self, topic: Topic) -> Coverage:
        holds = topic.derive(SourceNgrams, self.n).matrix
        return Coverage.weighted(holds, topic.derive(self.weigh, self.n))


def icsi_weights(topic: Topic, n: int) -> Floats:
    """How many articles hold each n-gram, if two or more do (Gillick and Favre 2009).

    Fewer than three articles say too little that way, so sentences are counted instead.
    """
    ngrams = topic.derive(SourceNgrams, n)
    if len(topic.sources) < 3:
        return ngrams.sentence_frequency
    articles = np.zeros(len(ngrams.index))
    for article in topic.sources:
        articles[[ngrams.index[ngram] for ngram in article.ngrams(n)]] += 1
    return np.where(articles >= 2, articles, 0)


def tfidf_weights(topic: Topic, n: int) -> Floats:
    """Each n-gram's count in the sources times its IDF over their sentences."""
    ngrams = topic.derive(SourceNgrams, n)
    return ngrams.frequency * ngrams.idf


def support(summary: Text, topic: Topic, n: int = 2) -> float:
    """The share of the summary's bigrams, stop words kept, that the source holds; 0 if none."""
    known = topic.source.ngrams(n, keep_stop=True)
    ngrams = summary.ngrams(n, keep_stop=True)
    return sum(count for ngram, count in ngrams.items() if ngram in known) / max(ngrams.total(), 1)


@dataclass(frozen=True)
class Support:
    def __call__(self, summary: Text, topic: Topic) -> float:
        return support(summary, topic)

    def explain(self, summary: Text, topic: Topic) -> str | None:
        """None where the source has a sentence with all the content words of each."""
        shares = grounds.shares(summary, topic)
        if min(shares, default=1) == 1:
            return None
        return grounds.explanation(summary, topic, shares.index(min(shares)))


@dataclass(frozen=True)
class Length:
    """The summary's word count: the baseline that a scorer must beat. It needs no source."""

    def __call__(self, summary: Text, topic: Topic) -> float:
        return float(len(summary.words))

    def coverage(self, topic: Topic) -> Coverage:
        return Coverage.additive(np.array(list(map(len, topic.source.tokens)), np.float64))


length = Length()

SOURCE_SCORERS: dict[str, Theta] = {
    "icsi": NgramScorer(2, icsi_weights),
    "lexrank": SentenceScorer(page_ranks),
    "js1": JensenShannon(1),
    "js2": JensenShannon(2),
    "kl1": KullbackLeibler(1),
    "kl2": KullbackLeibler(2),
    "tfidf1": NgramScorer(1, tfidf_weights),
    "tfidf2": NgramScorer(2, tfidf_weights),
    "lsa": SentenceScorer(latent_lengths),
    "support": Support(),
}
