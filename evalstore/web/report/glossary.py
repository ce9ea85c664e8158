"""A line on each family of built-in scorers, by the start of its names."""

from collections.abc import Iterable

from evalstore.registry import is_reserved_scorer

_FAMILIES = {
    "length": "The number of words. Any other metric should beat it.",
    "rouge": "Words shared with references: 1 single words, 2 pairs, L sequences; p precision, "
    "r recall, f both.",
    "support": "The share of the summary's word pairs that are in the source.",
    "js": "How alike the summary and its source are in words (1) or word pairs (2).",
    "kl": "How well the summary predicts its source's words (1) or word pairs (2).",
    "tfidf": "How many of the source's telling words (1) or word pairs (2) it holds.",
    "icsi": "How many of the source's repeated word pairs it holds.",
    "lexrank": "How central to the source its sentences are.",
    "lsa": "How much of the source's main themes its sentences carry.",
    "embedding": "How near its vector is to the source's.",
    "bertscore": "How near its words are in meaning to the references', by a neural model.",
    "entailment": "How surely the source implies its weakest sentence, by a neural model.",
    "learned": "A model of these ratings, tested only on summaries that it never saw.",
}

CHECKS = {
    "duplicates": "Duplicates",
    "duplicates_across_split": "Duplicates across the split",
    "duplicates_across_categories": "Duplicates across categories",
    "near_duplicates": "Near duplicates",
    "near_duplicates_across_split": "Near duplicates across the split",
    "few_evaluation_articles": "Few evaluation articles",
    "few_training_articles": "Few training articles",
    "out_of_vocabulary": "Out of vocabulary",
    "giveaway": "Giveaways",
}


def explained(built_in: Iterable[str]) -> dict[str, str]:
    names = list(built_in)
    return {f: line for f, line in _FAMILIES.items() if any(n.startswith(f) for n in names)}


def line_on(scorer: str) -> str | None:
    """What a built-in scorer measures."""
    lines = explained([scorer]).values() if is_reserved_scorer(scorer) else ()
    return next(iter(lines), None)
