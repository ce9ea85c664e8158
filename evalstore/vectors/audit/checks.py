"""The audit's findings, and their wording."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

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

Say = Callable[..., str]
"""Fills the blanks of an English sentence, in the reader's language."""


@dataclass(frozen=True)
class Finding:
    check: str
    subject: str
    count: int
    share: float
    detail: str
    category: str = ""
    parts: tuple[str, ...] = ()
    """Where a giveaway stands: in the title or the body or both, of that category."""
    excerpts: tuple[str, ...] = ()
    """Passages that hold it."""
    ids: tuple[str, ...] = ()
    """Every article that is counted as a duplicate."""


def audit(batches: Batches, say: Say = str.format) -> list[Finding]:
    """Duplicates, giveaways, small categories and unknown words, in that order.

    Each call of `batches` yields all articles: `id`, `train`, `category`, `copy_key`, and `title`
    and `body` as tokens joined by spaces.
    """
    survey = take_survey(batches)
    if survey is None:
        return []
    return [
        *_duplicates(survey, say),
        *_giveaways(batches, survey, say),
        *_small_categories(survey, say),
        *_unknown_words(survey, say),
    ]


def _duplicates(survey: Survey, say: Say) -> Iterator[Finding]:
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

    def finding(
        check: str,
        found: NDArray[np.bool_],
        partners: NDArray[np.intp],
        among: NDArray[np.bool_],
        detail: str,
    ) -> Iterator[Finding]:
        if count := int((found & among).sum()):
            example = int((found & among).argmax())
            pair = {"some": survey.ids[int(partners[example])], "last": survey.ids[example]}
            subject, told = say("{some} and {last}", **pair), say(detail, share=f"{SIMILARITY:.0%}")
            ids = tuple(survey.ids.filter(found & among).to_pylist())
            yield Finding(check, subject, count, count / int(among.sum()), told, ids=ids)

    yield from finding(
        "duplicates",
        originals != articles,
        originals,
        everyone,
        "Articles that repeat another's text. A copy is never its own text's neighbour, but it "
        "weighs on training and on the other metrics. The view duplicates lists them, and "
        "evalstore remove duplicates keeps one of each.",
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
        "Articles that share about {share} or more of their three-word sequences with another. "
        "Any vector set finds such neighbours, which raises all scores. Keep one of each group.",
    )
    yield from finding(
        "near_duplicates_across_split",
        (trained_near >= 0) & (trained_copy < 0),
        trained_near,
        evaluated,
        "Evaluation articles that share about {share} or more of their three-word sequences with "
        "a training article, which flatters the methods that are trained here. Keep one of each "
        "group.",
    )


def _first_in_group(groups: NDArray[np.intp], among: NDArray[np.bool_]) -> NDArray[np.intp]:
    """For each article, the first of its group that is `among` those marked, or -1."""
    rows = np.flatnonzero(among)
    present, first = np.unique(groups[rows], return_index=True)
    firsts = np.full(len(groups), -1)
    firsts[present] = rows[first]
    return firsts[groups]


def _small_categories(survey: Survey, say: Say) -> Iterator[Finding]:
    sides = (
        ("evaluation", ~survey.train, say("scores say little about it")),
        ("training", survey.train, say("trained methods barely see its words")),
    )
    few = (
        "With fewer than {least} {side} articles in a category, {harm}. Add articles, merge it "
        "with another category, or move the split (score --split-at)."
    )
    further = (
        "Further categories with fewer than {least} {side} articles each. Merge them into broader "
        "ones."
    )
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
                say(few, least=_SMALL_CATEGORY, side=say(side), harm=harm),
            )
        if rest := small[_LISTED:]:
            yield Finding(
                f"few_{side}_articles",
                say("{count} more", count=f"{len(rest):,}"),
                int(sizes[rest].sum()),
                float(sizes[rest].sum() / totals[rest].sum()),
                say(further, least=_SMALL_CATEGORY, side=say(side)),
            )


def _unknown_words(survey: Survey, say: Say) -> Iterator[Finding]:
    texts = {"title": survey.titles}
    if survey.full_texts != survey.titles:
        texts["full"] = survey.full_texts
    for text, words in texts.items():
        if not words.evaluated:
            continue
        unknown = sum(n for word, n in words.evaluated.items() if word not in words.trained)
        share = unknown / words.evaluated.total()
        detail = (
            "Tokens of evaluation articles that training never saw in the {text} text. word2vec "
            "and tfidf ignore them. {advice}"
        )
        advice = (
            say("Add training articles, or try fasttext or a pretrained model.")
            if share >= _HIGH_UNKNOWN_SHARE
            else say("Below {share}, there is nothing to do.", share=f"{_HIGH_UNKNOWN_SHARE:.0%}")
        )
        told = say(detail, text=say(text), advice=advice)
        yield Finding("out_of_vocabulary", say(text), unknown, share, told)


def _giveaways(batches: Batches, survey: Survey, say: Say) -> list[Finding]:
    if len(survey.names) < 2:
        return []
    sizes = survey.sizes()
    sample = take_sample(batches, survey)
    basis = say(", in a sample of {count} articles", count=f"{len(sample):,}")
    detail = (
        "In {coverage} of the {texts} of {category}, and {precision} of the {texts} that hold it "
        "are there{basis}."
    )
    found: dict[str, Finding] = {}
    for column, plural in (("title", say("titles")), ("body", say("bodies"))):
        if not pc.any(pc.not_equal(sample[column], "")).as_py():
            continue
        tokens = split(sample[column].combine_chunks())
        for phrase, code, coverage, precision in giveaways(
            tokens, sample["code"].to_numpy(), sizes
        ):
            told = say(
                detail,
                coverage=f"{coverage:.0%}",
                precision=f"{precision:.0%}",
                texts=plural,
                category=survey.names[code],
                basis=basis if len(sample) < sizes.sum() else "",
            )
            count = round(coverage * int(sizes[code]))
            finding = Finding("giveaway", phrase, count, coverage, told, survey.names[code])
            first = found.get(phrase, finding)
            found[phrase] = replace(first, parts=(*first.parts, column))
    return _shortlist(list(found.values()))


def _shortlist(found: list[Finding]) -> list[Finding]:
    """Every category's commonest giveaway, and ten or more of the commonest others."""
    found.sort(key=lambda finding: (-finding.count, finding.subject))
    firsts = set({finding.category: finding for finding in reversed(found)}.values())
    others = [finding for finding in found if finding not in firsts]
    listed = firsts.union(others[: max(_LISTED // 2, _LISTED - len(firsts))])
    return [finding for finding in found if finding in listed]
