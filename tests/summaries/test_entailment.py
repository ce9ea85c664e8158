import pytest

from evalstore.summaries import entailment
from evalstore.summaries.topic import Topic

SOURCE = (
    "The council met on Monday. It approved two new libraries. "
    "Building starts in spring. The mayor was absent."
)
SUMMARIES = {
    "faithful": "The council approved two libraries on Monday.",
    "wrong": "Building starts in spring. The council rejected libraries and stadiums.",
    "foreign": "Penguins swim.",
    "copied": "The mayor was absent.",
    "empty": "",
}
WEAKEST = (
    'Weakest sentence: "The council rejected libraries and stadiums." Nearest in the source: '
    '"The council met on Monday." That lacks: rejected, libraries, stadiums.'
)


@pytest.fixture
def scores(store):
    def scores(scorer):
        rows = [{"system": s, "text": text, "article": SOURCE} for s, text in SUMMARIES.items()]
        store.ingest("summaries", rows, source="article", language="en")
        store.score(scorer=scorer)
        return store.sql("from summary_scores where scorer = ?", scorer).set_index("system")

    return scores


def test_support_shows_where_to_look(scores):
    explanations = scores("support")["explanation"].dropna()
    assert explanations["wrong"] == WEAKEST
    assert explanations["foreign"].endswith("None of its content words is in the source.")
    assert not {"copied", "empty"} & set(explanations.index)


def test_a_premise_is_the_sentences_that_cover_the_words_in_their_order():
    topic = Topic([SOURCE], [], "en")
    sentence = "Two new libraries were approved by the council."
    assert entailment.pairs(topic.summary(sentence), topic) == {
        0: {("The council met on Monday. It approved two new libraries.", sentence)}
    }
    topic = Topic(["市長は欠席した。議会は図書館の建設を認めた。着工は春だ。"], [], "ja")
    premises = entailment.pairs(topic.summary("議会が図書館の着工を認めた。"), topic)[0]
    assert sorted(premise for premise, _ in premises) == [
        "議会は図書館の建設を認めた。",
        "議会は図書館の建設を認めた。 着工は春だ。",
    ]


def test_entailment_is_the_models_chance_for_the_weakest_sentence(scores, store):
    transformers = pytest.importorskip("transformers")
    found = scores("entailment")
    model = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
    classify = transformers.pipeline("text-classification", model, top_k=None, dtype="float32")
    premise = "The council met on Monday. It approved two new libraries."
    for system, sentence in (
        ("faithful", SUMMARIES["faithful"]),
        ("wrong", SUMMARIES["wrong"][27:]),
    ):
        labels = classify({"text": premise, "text_pair": sentence})
        chance = next(label["score"] for label in labels if label["label"] == "entailment")
        assert found.loc[system, "value"] == pytest.approx(chance, abs=1e-4)
    assert (found.loc["wrong", "explanation"], found.loc["empty", "value"]) == (WEAKEST, 0)

    runs = store.value("select count(*) from runs")
    store.score(scorer="entailment")
    assert store.value("select count(*) from runs") == runs
