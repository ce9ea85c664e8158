"""Each score and generated summary is computed once, saved as it arrives, and fails alone."""

import os
import signal
from dataclasses import dataclass, field, make_dataclass, replace

import pytest

from evalstore import Optimizer, Score, Scorer, Selection, register, registry
from evalstore.errors import UsageError

pytestmark = pytest.mark.slow


@dataclass
class Counting:
    """The share of a summary's words that are long, unless `trouble` has something else to say."""

    sign: int = 1
    trouble: dict = field(default_factory=dict)
    calls: list = field(default_factory=list)

    def __call__(self, summary, topic):
        self.calls.append(summary.text)
        if isinstance(found := self.trouble.pop(len(self.calls), None), BaseException):
            raise found
        return found or self.sign * sum(len(word) > 4 for word in summary.words) / len(
            summary.words
        )


def score(store, function, version="1", **traits):
    """Returns how many calls it took."""
    before = len(function.calls)
    store.score(scorer=Scorer("mine", function, version=version, **traits), level="summary")
    return len(function.calls) - before


def values(store):
    return store.value("select count(value) from summary_scores where scorer = 'mine'")


def test_a_scorer_is_called_once_for_each_text_and_topic(briefs):
    mine, (first, second) = Counting(), briefs.column("select id from articles order by id limit 2")
    assert score(briefs, mine) == 60
    new = [{"topic": topic, "system": "new", "text": "Something new."} for topic in (first, second)]
    briefs.ingest("summaries", new)
    assert score(briefs, mine) == 2

    briefs.rescore()
    before = briefs.boards()
    briefs.ingest("articles", [{"id": "unrelated", "body": "It has no summary."}])
    assert briefs.boards() == before
    assert score(briefs, mine) == 0

    briefs.ingest("articles", [{"id": first, "body": "Edited."}], replace=True)
    briefs.ingest("references", [{"topic": second, "text": "It is not read."}], replace=True)
    assert values(briefs) == 62 - 7
    assert score(briefs, mine) == 7


def test_a_text_that_comes_back_or_that_two_systems_wrote_is_not_scored_again(briefs):
    mine, rows = Counting(), briefs.sql("select topic, system, text from summaries limit 3")
    score(briefs, mine)
    briefs.ingest("summaries", rows.assign(text="Another.", topic=rows["topic"][0]), patch=True)
    assert score(briefs, mine) == 1
    briefs.ingest("summaries", rows, patch=True)
    assert (score(briefs, mine), values(briefs)) == (0, 60)


def test_a_call_that_raises_fails_alone_and_is_the_only_one_tried_again(briefs, capsys):
    mine = Counting(trouble={60: TimeoutError("no reply \ud83d")})
    assert (score(briefs, mine), values(briefs), briefs.progress.failures) == (60, 59, 1)
    assert "mine failed: on 1 of 60 items" in capsys.readouterr().err
    assert "TimeoutError" in briefs.value("select note from summary_scores where value is null")
    assert "59 of the 60" in briefs.leaderboard(entrant="mine")["note"].iloc[0]
    failed = mine.calls[-1]
    assert (score(briefs, mine), mine.calls[-1], values(briefs)) == (1, failed, 60)
    assert "mine" in briefs.ranked("scorer_leaderboard", "scorer")


def test_scores_outlive_an_interruption(briefs):
    mine = Counting(trouble={41: KeyboardInterrupt()})
    with pytest.raises(KeyboardInterrupt):
        score(briefs, mine)
    assert values(briefs) == 40
    assert score(briefs, mine) == 20


def test_a_summary_that_kills_its_worker_takes_no_other_with_it(briefs, open_store):
    fatal = briefs.value("select min(text) from summaries")

    def deadly(summary, topic):
        return os.kill(os.getpid(), signal.SIGKILL) if summary.text == fatal else len(summary.text)

    open_store(briefs.path, jobs=2).score(
        scorer=Scorer("mine", deadly, version="1"), level="summary"
    )
    assert values(briefs) == 59
    assert "process ended" in briefs.value("select note from summary_scores where value is null")


def test_a_score_may_be_missing_or_explained(briefs):
    mine = Counting(
        trouble={1: Score(2, "Good."), 2: Score(None, "I cannot.", "it refused"), 3: float("nan")}
    )
    score(briefs, mine, higher_is_better=False)
    said = "select value, explanation, note from summary_scores "
    said += "where coalesce(note, explanation) not null"
    assert set(briefs.rows(said)) == {
        (-2, "Good.", None),
        (None, "I cannot.", "it refused"),
        (None, None, "the scorer gave nan"),
    }
    assert (score(briefs, mine, higher_is_better=False), briefs.progress.failures) == (0, 0)


def test_an_overlong_summary_voids_only_its_own_score(briefs, monkeypatch):
    monkeypatch.setattr("evalstore.summaries.rouge._MAX_WORD_PAIRS", 100_000)
    row = briefs.sql("select topic, system from summaries limit 1").assign(text="word " * 10_000)
    briefs.ingest("summaries", row, patch=True)
    briefs.score(scorer="rouge2_f", level="summary")
    assert briefs.value("select count(value) from summary_scores where scorer = 'rouge2_f'") == 59


def agreement(store):
    return store.leaderboard("scorers", scorer="mine", measure="spearman")["value"].tolist()


def test_a_plugin_with_no_version_is_never_stale(briefs):
    mine = Counting()
    score(briefs, mine, version=None)
    before, mine.sign = agreement(briefs), -1
    assert score(briefs, mine, version=None) == 60
    assert agreement(briefs) == pytest.approx([-value for value in before])


@dataclass(frozen=True)
class Sign:
    sign: int


def test_results_follow_a_plugins_settings_and_direction(briefs):
    plugin = Scorer(
        "mine", lambda s, t, settings: settings.sign * len(s.text), version="1", settings=Sign(1)
    )
    found = []
    for change in ({}, {"settings": Sign(-1)}, {"higher_is_better": False}):
        briefs.score(scorer=(plugin := replace(plugin, **change)), level="summary")
        found.append(agreement(briefs)[0])
    assert found == pytest.approx([found[0], -found[0], found[0]])
    assert "sign:-1|version:1" in briefs.value(
        "select max(signature) from runs where method = 'mine' and settings like '%-1%'"
    )


def test_a_plugin_cannot_take_the_name_of_an_imported_scorer(briefs, capsys):
    with pytest.raises(UsageError, match="imported scores have the name of this plugin"):
        briefs.score(scorer=Scorer("model_judge", Counting()))
    briefs.score(level="summary", resamples=0)
    assert "skipped model_judge: imported scores have the name" in capsys.readouterr().err


def test_only_the_topics_that_changed_are_summarised_again(briefs):
    calls = []

    def fickle(theta, topic, budget, *, seed, time_limit):
        """Like a search that runs out of time, it gives another text each time."""
        if calls.append(topic) or len(calls) == 3:
            raise TimeoutError
        return Selection((), f"Text {len(calls)}.")

    register(Optimizer("fickle", fickle, version="1"))
    written = briefs.summarize(optimizer="fickle", budget=30)
    assert written.loc[0, ["summaries", "status"]].tolist() == [9, "failed"]
    briefs.summarize(optimizer="fickle", budget=30)
    assert len(calls) == 11
    briefs.ingest(
        "judgments",
        briefs.sql("select topic, system, 3 as tone from summaries where system = 'fickle'"),
    )

    first = briefs.value("select min(id) from articles")
    briefs.ingest(
        "articles", [{"id": "new", "body": "New."}, {"id": first, "body": "Edited."}], replace=True
    )
    assert not briefs.ranked("system_leaderboard", "system")
    briefs.score(scorer="length", level="summary")
    assert len(calls) == 13
    assert briefs.value("select count(*) from judgments where criterion = 'tone'") == 9


def test_only_summarize_runs_an_unversioned_optimiser_on_unchanged_topics(briefs):
    calls = []

    def fickle(theta, topic, budget, *, seed, time_limit):
        return calls.append(topic) or Selection((), f"Text {len(calls)}.")

    briefs.summarize(optimizer=fickle, budget=30)
    briefs.summarize(optimizer=fickle, budget=40, name="longer")
    briefs.score(scorer="length", level="summary")
    assert len(calls) == 20
    assert {"fickle", "longer"} <= briefs.ranked("system_leaderboard", "system")
    briefs.summarize(optimizer=fickle, budget=30)
    assert len(calls) == 30


def test_an_absentee_returns_when_its_renewed_scores_equal_the_old(briefs, monkeypatch):
    score(briefs, Counting())
    register(Scorer("mine", Counting(), version="2"))
    briefs.score(scorer="js1", level="summary")
    monkeypatch.setattr(registry, "_registered", {})
    briefs.score(scorer="mine", level="summary")
    assert "mine" not in briefs.ranked("scorer_leaderboard", "scorer")
    assert score(briefs, Counting(), version="2") == 60
    assert "mine" in briefs.ranked("scorer_leaderboard", "scorer")
    assert "mine" in briefs.ranked("system_leaderboard", "scorer")


def test_a_setting_may_be_called_version(briefs):
    prompt = make_dataclass("Prompt", ["version"])
    for version in (1, 2):
        function = lambda summary, topic, settings: settings.version  # noqa: E731
        briefs.score(scorer=Scorer("mine", function, version="1", settings=prompt(version)))
    assert briefs.column("select distinct value from summary_scores where scorer = 'mine'") == [2]


def test_imported_scores_cannot_stand_in_for_a_theta_of_their_name(briefs, capsys):
    briefs.summarize(theta=Scorer("mine", lambda s, t: len(s.text), version="1"), budget=30)
    briefs.ingest("scores", briefs.sql("select topic, system, 1 as mine from summaries"))
    briefs.ingest("articles", [{"id": "new", "body": "New."}])
    briefs.score(scorer="length", level="summary")
    assert "its θ, mine, is not available" in capsys.readouterr().err


def test_vectors_outlive_their_plugin(news, monkeypatch):
    def lengths(corpus, settings):
        return lambda texts: [[len(text), text.count("1"), 1] for text in texts]

    news.embed(lengths, name="one")
    news.embed(lengths, name="other", text="title")
    monkeypatch.setattr(registry, "_registered", {})
    news.rescore()
    assert {"one", "other"} <= news.ranked("vector_leaderboard", "vector_set")
    news.ingest("articles", [{"id": "n000", "body": "w1x"}], replace=True)
    news.rescore()
    assert news.ranked("vector_leaderboard", "vector_set") == {"given", "tfidf"}
    assert news.value("select count(*) from vectors where vector_set = 'one'") == 120
