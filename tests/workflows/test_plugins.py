import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import normalize

import evalstore
from evalstore import EvalstoreError, Metric, Scorer, register, registry
from evalstore.errors import UsageError

GUIDE = Path(__file__).parents[2] / "docs" / "plugins.md"


def example(heading):
    """The first Python block under a heading of the guide."""
    section = GUIDE.read_text(encoding="utf-8").partition(f"## {heading}\n")[2]
    return re.search(r"```python\n(.*?)```", section, re.S)[1]


def test_the_guides_embedder_and_metric(news):
    for heading in ("An embedder", "A metric"):
        exec(example(heading), {"store": news, "evalstore": evalstore, "__name__": __name__})
    ranked = news.ranked("vector_leaderboard", "vector_set", "metric = 'knn_accuracy'")
    assert ranked == {"given", "tfidf", "doc2vec-full-raw-50", "doc2vec-full-raw-100"}


def test_the_guides_scorer_and_optimiser(briefs):
    for heading in ("A scorer", "An optimiser"):
        exec(example(heading), {"store": briefs, "evalstore": evalstore, "__name__": __name__})
    assert "novelty" in briefs.ranked("scorer_leaderboard", "scorer")
    assert briefs.value("select count(*) from summaries where system = 'js1-best_sentence'") == 10


@pytest.mark.parametrize(
    ("encoder", "note"),
    [
        (lambda texts: 1 / 0, "ZeroDivisionError"),
        (lambda texts: np.full((len(texts), 2), np.nan), "is not finite"),
        (lambda texts: np.ones((1, 2)), "shape (1, 2)"),
    ],
)
def test_an_embedder_that_fails_is_a_failed_run_and_the_grid_goes_on(news, encoder, note):
    def flaky(corpus, settings):
        return encoder if len(next(iter(corpus))) == 5 else lambda texts: np.eye(len(texts), 3)

    built = news.embed(flaky, text=["title", "body"]).set_index("vector_set")
    assert built["status"].to_dict() == {"flaky-body-raw": "done", "flaky-title-raw": "failed"}
    assert note in built.loc["flaky-title-raw", "note"]


def test_a_scorer_that_fails_leaves_the_others_ranked(briefs):
    briefs.score(scorer=[Scorer("broken", lambda summary, topic: 1 / 0), "icsi"], level="summary")
    assert briefs.progress.failures == 1
    assert {"icsi", "broken"} & briefs.ranked("scorer_leaderboard", "scorer") == {"icsi"}
    assert "ZeroDivisionError" in briefs.leaderboard("scorers", scorer="broken")["note"][0]


def test_results_follow_a_plugins_code(news):
    for function, value in ((lambda vectors, labels: 1.0, 1), (lambda vectors, labels: 2.0, 2)):
        news.score(metric=Metric("mine", function))
        assert set(news.leaderboard("vectors", metric="mine")["value"]) == {value}


def test_a_built_in_metric_is_called_as_a_plugin_is(news_inputs):
    unit, labels = normalize(news_inputs.vectors), np.arange(120) % 3
    found = registry.find(Metric, "silhouette").function(unit, labels)
    assert found == pytest.approx(silhouette_score(unit, labels), abs=1e-6)


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(UsageError, match="built-in"):
        evalstore.register(Scorer("js1", lambda summary, topic: 0))


def test_an_entry_point_joins_a_default_score(news, tmp_path, monkeypatch, request):
    (tmp_path / "my_metrics.py").write_text(
        "import evalstore\nwidth = evalstore.Metric('width', lambda x, labels: x.shape[1])\n"
    )
    (info := tmp_path / "my_metrics-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: my-metrics\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[evalstore.plugins]\nwidth = my_metrics:width\n")
    monkeypatch.syspath_prepend(tmp_path)
    registry._installed.cache_clear()
    request.addfinalizer(registry._installed.cache_clear)
    news.score()
    assert set(news.leaderboard("vectors", metric="width")["value"]) == {8}


def test_a_heavy_scorer_loads_once_for_each_model_and_prepares_batches(briefs):
    loads, prepared = [], set()

    class Model:
        def __init__(self, model, device):
            loads.append(model)
            self.factor = int(model or 1)

        def prepare(self, pairs):
            prepared.update(summary.text for summary, _ in pairs)

        def __call__(self, summary, topic):
            return self.factor * len(summary.text) if summary.text in prepared else None

    register(Scorer("big", Model, version="1", heavy=True, models=("2", "3"), default=False))
    for _ in range(2):
        briefs.score(scorer=["big", "big@2"], level="summary")
    assert loads == [None, "2"]
    wrong = """
        select count(*) from summary_scores join summaries using (topic, system)
        where scorer = 'big@2' and value is distinct from 2 * length(text)
    """
    assert briefs.value(wrong) == 0
    assert "big@2" in briefs.ranked("scorer_leaderboard", "scorer")
    with pytest.raises(EvalstoreError, match="Choose from 2, 3"):
        briefs.score(scorer="big@4")
