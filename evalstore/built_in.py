"""The built-in methods, declared as plugins are.

With any change to a method's values, raise its version: its results then go out of date.
"""

from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

from evalstore.registry import Embedder, Method, Metric, Optimizer, Scorer
from evalstore.summaries import bertscore
from evalstore.summaries.entailment import Entailment
from evalstore.summaries.optimizers import OPTIMIZERS
from evalstore.summaries.rouge import ROUGE_SCORERS
from evalstore.summaries.scorers import SOURCE_SCORERS, length
from evalstore.vectors import shrinking
from evalstore.vectors.embedders import (
    fasttext,
    openai,
    pretrained,
    sentence_transformers,
    tfidf,
    word2vec,
)
from evalstore.vectors.embedders.pooling import PooledEncoder
from evalstore.vectors.metrics import CATEGORY_METRICS, estimators, retrieval


def _embedder(name: str, module: ModuleType, **traits: Any) -> Embedder:
    return Embedder(name, module.fit, version="1", settings=module.Settings, **traits)


def _ready_made(name: str, module: ModuleType, **traits: Any) -> Embedder:
    return _embedder(name, module, reads="text", model="model", trained=False, **traits)


def _metric(name: str, estimator: Callable[..., Any], **traits: Any) -> Metric:
    function = partial(estimators.value, name, estimator)
    return Metric(name, function, version="1", estimator=estimator, **traits)


def _bertscore(part: str) -> Scorer:
    return Scorer(
        f"bertscore:{part}",
        partial(bertscore.BertScore, part),
        version="2",
        needs=("references",),
        default=False,
        heavy=True,
        models=tuple(bertscore.LAYERS),
        libraries=("transformers", "torch"),
    )


_EMBEDDERS = [
    _embedder("word2vec", word2vec, load=PooledEncoder.load, libraries=("gensim",)),
    _embedder("fasttext", fasttext, load=PooledEncoder.load, libraries=("gensim",)),
    _embedder("tfidf", tfidf, load=PooledEncoder.load, libraries=("scikit-learn",)),
    _embedder("pretrained", pretrained, load=PooledEncoder.load, reads="words", model="path"),
    _ready_made(
        "sentence-transformers",
        sentence_transformers,
        multithreaded=True,
        libraries=("sentence-transformers", "transformers", "torch"),
        pin=sentence_transformers.pin,
        takes_device=True,
    ),
    Embedder(
        "shrink", shrinking.Shrinker.fit, version="1", settings=shrinking.Settings, reads="text"
    ),
    _ready_made("openai", openai, remote=True, libraries=("openai",)),
]
_METRICS = [
    *(
        _metric(name, estimators.by_categories, higher_is_better=higher_is_better)
        for name, higher_is_better in CATEGORY_METRICS.items()
    ),
    _metric("human_spearman", estimators.by_rated_pairs, needs="rated pairs"),
    _metric("human_ndcg", estimators.by_rated_queries, needs="rated queries"),
    Metric("search_ndcg", retrieval.ndcg, version="1", needs="queries"),
    Metric("search_recall", retrieval.recall, version="1", needs="queries"),
    Metric("search_mrr", retrieval.reciprocal_rank, version="1", needs="queries"),
    Metric("search_judged", retrieval.judged_share, version="1", needs="queries"),
    Metric("search_ndcg_judged", retrieval.condensed_ndcg, version="1", needs="queries"),
    Metric("click_ndcg", retrieval.ndcg, version="1", needs="clicks"),
    Metric("related_ndcg", retrieval.ndcg, version="1", needs="related"),
    Metric("title_match", retrieval.ndcg, version="1", needs="titles"),
    Metric("neighbor_overlap", retrieval.overlap, version="1", needs="parent"),
]
_SCORERS = [
    Scorer("length", length, version="1", needs=()),
    *(
        Scorer(name, function, version="2" if name == "support" else "1")
        for name, function in SOURCE_SCORERS.items()
    ),
    *(
        Scorer(name, function, version="1", needs=("references",))
        for name, function in ROUGE_SCORERS.items()
    ),
    *(_bertscore(part) for part in bertscore.PARTS),
    Scorer(
        "entailment",
        Entailment,
        version="1",
        default=False,
        heavy=True,
        libraries=("transformers", "torch"),
    ),
]
_OPTIMIZERS = [Optimizer(name, function, version="1") for name, function in OPTIMIZERS.items()]
METHODS: list[Method] = [*_EMBEDDERS, *_METRICS, *_SCORERS, *_OPTIMIZERS]
