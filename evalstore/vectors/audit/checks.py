"""The audit's findings, and their wording."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstore.vectors.audit.duplicates import SIMILARITY, near_groups
from evalstore.vectors.audit.giveaways import giveaways
from evalstore.vectors.audit.survey import Batches, Survey, take_sample, take_survey
from evalstore.vectors.audit.tokens import split

# Three times the ten neighbours that the headline metric reads.
_SMALL_CATEGORY = 30
_LISTED = 20
_HIGH_UNKNOWN_SHARE = 0.1


@dataclass(frozen=True)
class Finding:
    check: str
    subject: str
    count: int
    share: float
    detail: str


def audit(batches: Batches) -> list[Finding]:
    """Duplicates, small categories, unknown words and giveaways, in that order.

    Each call of `batches` yields all articles: `id`, `train`, `category`, `copy_key`, and `title`
    and `body` as tokens joined by spaces.
    """
    survey = take_survey(batches)
    if survey is None:
        return []
    return [
        *_duplicates(survey),
        *_small_categories(survey),
        *_unknown_words(survey),
        *_giveaways(batches, survey),
    ]


def _duplicates(survey: Survey) -> Iterator[Finding]:
    """Each finding's subject is one pair, as an example."""
    everyone = np.ones(len(survey.train), np.bool_)
    evaluated = ~survey.train
    articles = np.arange(len(everyone))
    originals = survey.originals
    groups = near_groups(survey.sketches, originals).astype(np.intp)
    leaders = _first_in_group(groups, everyone)
    trained_copy = _first_in_group(originals, survey.train)
    trained_near = _first_in_group(groups, survey.train)
    labelled = survey.categories >= 0
    labelled_copy = _first_in_group(originals, labelled)
    near = f"about {SIMILARITY:.0%} or more of their three-word sequences"

    def finding(
        check: str,
        found: NDArray[np.bool_],
        partners: NDArray[np.intp],
        among: NDArray[np.bool_],
        detail: str,
    ) -> Iterator[Finding]:
        if count := int((found & among).sum()):
            example = int((found & among).argmax())
            subject = f"{survey.ids[int(partners[example])]} and {survey.ids[example]}"
            yield Finding(check, subject, count, count / int(among.sum()), detail)

    yield from finding(
        "duplicates",
        originals != articles,
        originals,
        everyone,
        "Articles that repeat another's text. A copy is never its own text's neighbour, but it "
        "weighs on training and on the other metrics. Keep one of each.",
    )
    yield from finding(
        "duplicates_across_split",
        trained_copy >= 0,
        trained_copy,
        evaluated,
        "Evaluation articles whose text is also a training article's, which flatters the methods "
        "that are trained here. Keep one of each, or put all on one side of the split.",
    )
    yield from finding(
        "duplicates_across_categories",
        survey.categories != survey.categories[labelled_copy],
        labelled_copy,
        labelled,
        "Articles whose text also stands in another category, so that no vector can place both "
        "well. Give each text one category.",
    )
    yield from finding(
        "near_duplicates",
        (originals == articles) & (leaders != articles),
        leaders,
        everyone,
        f"Articles that share {near} with another. Any vector set finds such neighbours, which "
        "raises all scores. Keep one of each group.",
    )
    yield from finding(
        "near_duplicates_across_split",
        (trained_near >= 0) & (trained_copy < 0),
        trained_near,
        evaluated,
        f"Evaluation articles that share {near} with a training article, which flatters the "
        "methods that are trained here. Keep one of each group.",
    )


def _first_in_group(groups: NDArray[np.intp], among: NDArray[np.bool_]) -> NDArray[np.intp]:
    """For each article, the first of its group that is `among` those marked, or -1."""
    rows = np.flatnonzero(among)
    present, first = np.unique(groups[rows], return_index=True)
    firsts = np.full(len(groups), -1)
    firsts[present] = rows[first]
    return firsts[groups]


def _small_categories(survey: Survey) -> Iterator[Finding]:
    sides = (
        ("evaluation", ~survey.train, "scores say little about it"),
        ("training", survey.train, "trained methods barely see its words"),
    )
    remedy = "Add articles, merge it with another category, or move the split (score --split-at)."
    totals = survey.sizes()
    for side, among, harm in sides:
        sizes = survey.sizes(among)
        small = [code for code in np.argsort(sizes, kind="stable") if sizes[code] < _SMALL_CATEGORY]
        for code in small[:_LISTED]:
            yield Finding(
                f"few_{side}_articles",
                survey.names[code],
                int(sizes[code]),
                float(sizes[code] / totals[code]),
                f"Only {sizes[code]} of this category's {totals[code]:,} articles are on the "
                f"{side} side, so {harm}. {remedy}",
            )
        if rest := small[_LISTED:]:
            yield Finding(
                f"few_{side}_articles",
                f"{len(rest):,} more",
                int(sizes[rest].sum()),
                float(sizes[rest].sum() / totals[rest].sum()),
                f"Further categories with fewer than {_SMALL_CATEGORY} {side} articles each. "
                "Merge them into broader ones.",
            )


def _unknown_words(survey: Survey) -> Iterator[Finding]:
    texts = {"title": survey.titles}
    if survey.full_texts != survey.titles:
        texts["full"] = survey.full_texts
    for text, words in texts.items():
        if not words.evaluated:
            continue
        unknown = sum(n for word, n in words.evaluated.items() if word not in words.trained)
        share = unknown / words.evaluated.total()
        advice = (
            "Add training articles, or try fasttext or a pretrained model."
            if share >= _HIGH_UNKNOWN_SHARE
            else f"Below {_HIGH_UNKNOWN_SHARE:.0%}, there is nothing to do."
        )
        yield Finding(
            "out_of_vocabulary",
            text,
            unknown,
            share,
            f"Tokens of evaluation articles that training never saw in the {text} text. "
            f"word2vec and tfidf ignore them. {advice}",
        )


def _giveaways(batches: Batches, survey: Survey) -> list[Finding]:
    if len(survey.names) < 2:
        return []
    sizes = survey.sizes()
    sample = take_sample(batches, survey)
    basis = f", in a sample of {sample.num_rows:,} articles" if len(sample) < sizes.sum() else ""
    found: dict[str, tuple[int, Finding]] = {}
    for column, plural in (("title", "titles"), ("body", "bodies")):
        if not pc.any(pc.not_equal(sample[column], "")).as_py():
            continue
        tokens = split(sample[column].combine_chunks())
        for phrase, code, coverage, precision in giveaways(
            tokens, sample["code"].to_numpy(), sizes
        ):
            finding = Finding(
                "giveaway",
                phrase,
                round(coverage * int(sizes[code])),
                coverage,
                f"In {coverage:.0%} of the {plural} of {survey.names[code]}, and {precision:.0%} "
                f"of the {plural} that hold it are there{basis}. If it is a label or boilerplate, "
                f"embed with --drop {shlex.quote(phrase)}.",
            )
            found.setdefault(phrase, (code, finding))
    return _shortlist(list(found.values()))


def _shortlist(found: list[tuple[int, Finding]]) -> list[Finding]:
    """Every category's commonest giveaway, and the commonest others while the list is short."""
    found.sort(key=lambda pair: (-pair[1].share, pair[1].subject))
    firsts = set(dict(reversed(found)).values())
    others = [finding for _, finding in found if finding not in firsts]
    listed = firsts.union(others[: max(0, _LISTED - len(firsts))])
    return [finding for _, finding in found if finding in listed]
