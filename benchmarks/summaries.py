"""ROUGE, extractive summaries and the bootstrap, beside rouge-score, sumy and nlpstats."""

import re
import shutil
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
from nlpstats.correlations import bootstrap, correlate
from rouge_score.rouge_scorer import RougeScorer
from Stemmer import Stemmer
from sumy.parsers.plaintext import PlaintextParser
from sumy.summarizers.kl import KLSummarizer
from sumy.summarizers.lex_rank import LexRankSummarizer

from benchmarks.harness import Row, timed, timed_evalstore
from evalstore.stats.agreement import agreement
from evalstore.summaries.features import features
from evalstore.summaries.optimizers import OPTIMIZERS, Budget
from evalstore.summaries.rouge import ROUGE_SCORERS
from evalstore.summaries.scorers import SOURCE_SCORERS, length
from evalstore.summaries.topic import Text, Topic
from evalstore.text.stop_words import stop_words

VARIANTS = ("rouge1", "rouge2", "rougeL", "rougeLsum")
ARTICLES = 1000
SUMY_SENTENCES = 3
DRAWS, PEER_DRAWS = 9999, 30

# A topic's article, references and summaries.
Case = tuple[str, list[str], list[str]]


def run(data: Path) -> list[Row]:
    cases = summeval(data)
    bootstraps = [draws(data, measure) for measure in ("pearson", "spearman", "kendall")]
    return [
        rouge(cases),
        every_scorer(cases),
        extracts(data, "lexrank", LexRankSummarizer),
        extracts(data, "kl1", KLSummarizer),
        *bootstraps,
        whole_score(data, sum(row.theirs for row in bootstraps)),
    ]


def table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, keep_default_na=False)


def summeval(data: Path) -> list[Case]:
    references, summaries = (
        table(data / "summeval" / file).groupby("topic")["text"].agg(list)
        for file in ("references.csv", "summaries.csv")
    )
    articles = table(data / "summeval/articles.csv").itertuples()
    return [(row.body, references[row.id], summaries[row.id]) for row in articles]


def rouge(cases: list[Case]) -> Row:
    """Our time includes finding the sentences, which rouge-score is given one to a line."""
    scorers = [ROUGE_SCORERS[f"{variant}_{part}"] for variant in VARIANTS for part in "prf"]

    def ours() -> list[list[float]]:
        values = []
        for _, references, summaries in cases:
            topic = Topic([], references, "en")
            values += [[s(text, topic) for s in scorers] for text in map(topic.summary, summaries)]
        return values

    def lines(texts: list[str]) -> list[str]:
        return ["\n".join(Text(text, "en").sentences) for text in texts]

    def theirs() -> list[np.ndarray]:
        peer = RougeScorer(VARIANTS, use_stemmer=True)
        return [
            np.mean([list(peer.score(reference, text).values()) for reference in references], 0)
            for references, summaries in split
            for text in summaries
        ]

    split = [(lines(references), lines(summaries)) for _, references, summaries in cases]
    seconds, values = timed(ours, repeats=3)
    peer_seconds, expected = timed(theirs)
    np.testing.assert_allclose(values, np.reshape(expected, np.shape(values)), rtol=1e-12)
    work = "ROUGE-1, 2, L and Lsum on SummEval"
    return Row(work, seconds, "rouge-score", peer_seconds, f"all {np.size(values):,} values equal")


def every_scorer(cases: list[Case]) -> Row:
    scorers = [length, *SOURCE_SCORERS.values(), *ROUGE_SCORERS.values(), features]

    def ours() -> None:
        for article, references, summaries in cases:
            topic = Topic([article], references, "en")
            for summary in map(topic.summary, summaries):
                for scorer in scorers:
                    scorer(summary, topic)

    work = f"{len(scorers) - 1} scorers and the features of `learned` on SummEval"
    return Row(work, timed(ours, repeats=3)[0])


class PlainTokenizer:
    """For sumy: two regular expressions, which need no download and are faster than NLTK's."""

    language = "english"
    to_sentences = staticmethod(re.compile(r"(?<=[.!?])\s+").split)
    to_words = staticmethod(re.compile(r"\w+").findall)


def extracts(data: Path, name: str, summarizer: type) -> Row:
    """From raw text to summary. Each of ours may have as many words as sumy's has.

    sumy defines both methods differently, so the check is that ours are no worse by our θ.
    The articles repeat, so both sides find nearly every stem in a cache.
    """
    files = [data / dataset / "articles.csv" for dataset in ("summeval", "realsumm")]
    distinct = [body for file in files for body in table(file)["body"]]
    articles = distinct * (ARTICLES // len(distinct))
    theta = SOURCE_SCORERS[name]
    peer = summarizer(cache(Stemmer("english").stemWord))
    peer.stop_words = stop_words("en")

    def theirs(article: str) -> str:
        document = PlaintextParser.from_string(article, PlainTokenizer()).document
        return "\n".join(map(str, peer(document, SUMY_SENTENCES)))

    def ours(article: str, budget: Budget) -> str:
        topic = Topic([article], [], "en")
        return OPTIMIZERS["greedy"](theta, topic, budget, seed=0, time_limit=60).text

    def mean_theta(summaries: list[str]) -> float:
        topics = [Topic([article], [], "en") for article in distinct]
        return fmean(theta(t.summary(text), t) for t, text in zip(topics, summaries, strict=False))

    peer_seconds, expected = timed(lambda: list(map(theirs, articles)))
    budgets = [Budget(len(Text(text, "en").words)) for text in expected]
    seconds, found = timed(lambda: list(map(ours, articles, budgets)), repeats=3)
    value, peer_value = mean_theta(found), mean_theta(expected)
    assert value >= peer_value, (value, peer_value)
    work = f"`{name}` summaries of {len(articles):,} articles ({len(distinct)} distinct)"
    return Row(work, seconds, "sumy", peer_seconds, f"mean θ {value:.3f} against {peer_value:.3f}")


def draws(data: Path, measure: str) -> Row:
    def matrix(file: str, column: str) -> np.ndarray:
        rows = table(data / "realsumm" / file)
        return rows.pivot(index="system", columns="topic", values=column).to_numpy()

    scores, human = matrix("scores.csv", "perl_rouge1_recall"), matrix("judgments.csv", "value")
    seconds, found = timed(
        lambda: agreement(
            scores, human, level="summary", measures=[measure], resamples=DRAWS, seed=0
        )[measure],
        repeats=3,
    )
    np.random.seed(0)
    peer_seconds, peer = timed(
        lambda: bootstrap(scores, human, "input", measure, "both", n_resamples=PEER_DRAWS)
    )
    np.testing.assert_allclose(found.value, correlate(scores, human, "input", measure))
    error = np.std(found.draws) / PEER_DRAWS**0.5
    np.testing.assert_allclose(np.mean(found.draws), np.mean(peer.samples), atol=4 * error)
    work = f"{DRAWS:,} summary-level draws of `{measure}` on REALSumm"
    remark = f"the peer's time is extrapolated from {PEER_DRAWS} draws"
    return Row(work, seconds, "nlpstats", peer_seconds * DRAWS / PEER_DRAWS, remark)


def whole_score(data: Path, peer_seconds: float) -> Row:
    """From start-up to the printed board. Ours also has `length`, and three more measures."""
    options = f"--scorer perl_rouge1_recall --level summary --resamples {DRAWS}".split()
    with tempfile.TemporaryDirectory() as folder:
        store, times = Path(folder, "realsumm.duckdb"), []
        kinds = ("summaries", "judgments", "scores")
        timed_evalstore(store, *(["ingest", k, data / "realsumm" / f"{k}.csv"] for k in kinds))
        for number in range(3):
            copy = shutil.copy(store, Path(folder, f"{number}.duckdb"))
            command = [sys.executable, "-m", "evalstore", "score", *options, "--db", copy]
            times.append(
                timed(partial(subprocess.run, command, check=True, capture_output=True))[0]
            )
    work = f"A whole `score` of one scorer with {DRAWS:,} draws on REALSumm"
    return Row(work, min(times), "nlpstats, for the three correlations", peer_seconds)
