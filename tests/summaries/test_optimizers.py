import ctypes
from itertools import combinations

import numpy as np
import pytest
import scipy.optimize
from hypothesis import given, settings
from hypothesis import strategies as st

from evalstore.errors import UsageError
from evalstore.formats.reading.options import ReadOptions
from evalstore.inputs.reading import read
from evalstore.summaries.features import features
from evalstore.summaries.learned import fit_learned
from evalstore.summaries.objectives import objective_of
from evalstore.summaries.optimizers import BASELINES, OPTIMIZERS, Budget, can_serve
from evalstore.summaries.rouge import ROUGE_SCORERS
from evalstore.summaries.scorers import SOURCE_SCORERS, length
from evalstore.summaries.topic import Topic

THETAS = {**SOURCE_SCORERS, **ROUGE_SCORERS, "length": length}
EXACT = ["icsi", "lexrank", "tfidf1", "tfidf2", "lsa", "rouge1_r", "rouge2_r", "length"]
BUDGETS = st.builds(Budget, st.integers(1, 14)) | st.builds(
    Budget, st.integers(1, 60), st.just("chars")
)


@st.composite
def topics(draw):
    """Up to seven sentences from so few words that they overlap, in one article or three."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    language = draw(st.sampled_from(["en", "ja"]))
    words, gap, stop = {
        "en": (["cat", "dog", "fish", "bird", "owl", "the", "of"], " ", ".\n"),
        "ja": (["猫", "犬", "魚", "学校", "走る", "が", "の"], "", "。"),
    }[language]

    def text(sentences):
        return "".join(gap.join(rng.choice(words, size)) + stop for size in sentences)

    sizes = np.array_split(rng.integers(1, 7, 6), draw(st.sampled_from([1, 3])))
    articles = [text(part) for part in sizes]
    articles[0] += f"{words[0]} {words[1]}{stop}"
    return Topic(articles, [text([5, 4]), text([7])], language)


def summarize(optimizer, theta, topic, budget, seed=0, time_limit=60):
    return OPTIMIZERS[optimizer](theta, topic, budget, seed=seed, time_limit=time_limit)


def value(theta, topic, text):
    return theta(topic.summary(text), topic)


def check_all_optimizers(theta, topic, budget):
    """θ of each one's text, which is within the budget and is the sentences that it names."""
    values = {}
    for name in OPTIMIZERS:
        if name in BASELINES or can_serve(name, theta):
            found = summarize(name, None if name in BASELINES else theta, topic, budget)
            assert budget.measure(found.text, topic.language) <= budget.size
            expected = [topic.source.sentences[index] for index in found.sentences]
            assert topic.summary(found.text).sentences == expected
            values[name] = value(theta, topic, found.text)
    assert values["genetic"] >= values["greedy"] - 1e-9
    assert values.get("ilp", np.inf) >= max(values.values()) - 1e-9
    return values


@pytest.mark.parametrize("name", EXACT)
@settings(max_examples=20)
@given(topics(), BUDGETS)
def test_ilp_equals_brute_force_and_is_never_below_greedy(name, topic, budget):
    theta, sentences = THETAS[name], list(dict.fromkeys(topic.source.sentences))
    subsets = (some for size in range(8) for some in combinations(sentences, size))
    texts = map("\n".join, subsets)
    allowed = [text for text in texts if budget.measure(text, topic.language) <= budget.size]
    exact, greedy = (summarize(each, theta, topic, budget).text for each in ("ilp", "greedy"))
    assert exact in allowed
    best = max(value(theta, topic, text) for text in allowed)
    assert value(theta, topic, exact) == pytest.approx(best)
    assert value(theta, topic, exact) >= value(theta, topic, greedy) - 1e-9


@given(topics(), BUDGETS, st.sampled_from(list(THETAS)))
def test_no_optimizer_exceeds_its_budget(topic, budget, name):
    check_all_optimizers(THETAS[name], topic, budget)


@given(topics(), st.sets(st.integers(0, 6), max_size=4))
def test_the_fast_forms_equal_the_scorers(topic, chosen):
    count = len(topic.source.sentences)
    chosen = sorted(index for index in chosen if index < count - 1)
    others = np.setdiff1d(range(count), chosen)
    extracts = [topic.extract(sorted([*chosen, other])) for other in others]
    for name, theta in THETAS.items():
        objective = objective_of(theta, topic)
        assert objective.value(chosen) == pytest.approx(theta(topic.extract(chosen), topic)), name
        expected = [theta(extract, topic) for extract in extracts]
        assert list(objective.extended(chosen, others)) == pytest.approx(expected), name


def test_ilp_and_genetic_escape_a_trap_for_greedy():
    topic = Topic(["Cat dog fish owl.\nBird yak elk.\nAnt bee hen."], [], "en")
    values = check_all_optimizers(THETAS["length"], topic, Budget(6))
    assert (values["greedy"], values["genetic"], values["ilp"]) == (4, 6, 6)


def test_ilp_counts_the_bigram_across_two_sentences_as_rouge_does():
    topic = Topic(["Yak owl.\nRed cat.\nElk hen.\nDog ran."], ["cat dog"], "en")
    assert summarize("ilp", THETAS["rouge2_r"], topic, Budget(6)).text == "Red cat.\nDog ran."


def test_kl_fills_its_budget():
    topic = Topic(["Cat.\nDog fish owl bird.\nYak elk ant bee.\nHen fox ram eel."], [], "en")
    for optimizer in ("greedy", "genetic"):
        assert len(summarize(optimizer, THETAS["kl1"], topic, Budget(9)).sentences) == 3


def test_lead_stops_at_the_first_sentence_that_does_not_fit():
    topic = Topic(["One two three. Four five six. Seven."], [], "en")
    assert summarize("lead", None, topic, Budget(5)).text == "One two three."
    assert summarize("lead", None, topic, Budget(29, "chars")).sentences == (0, 1)
    assert summarize("lead", None, topic, Budget(28, "chars")).sentences == (0,)


def test_random_repeats_with_its_seed():
    topic = Topic(["\n".join(f"Line {number}." for number in range(40))], [], "en")
    first, again, other = (summarize("random", None, topic, Budget(10), seed) for seed in (1, 1, 2))
    assert first == again != other
    assert len(first.sentences) == 5


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_a_budget_that_holds_no_sentence_gives_an_empty_summary_and_says_so(name):
    found = summarize(name, THETAS["icsi"], Topic(["One two three."], [], "en"), Budget(2))
    assert (found.text, found.note) == ("", "no sentence fits the budget")


def test_which_pairs_work():
    assert {name for name, theta in THETAS.items() if can_serve("ilp", theta)} == set(EXACT)
    assert [name for name in OPTIMIZERS if can_serve(name, THETAS["js1"])] == ["greedy", "genetic"]
    assert [name for name in OPTIMIZERS if can_serve(name, None)] == ["lead", "random"]
    with pytest.raises(UsageError, match="greedy or genetic"):
        summarize("ilp", THETAS["js1"], Topic(["A cat."], [], "en"), Budget(5))


@pytest.mark.parametrize(("size", "unit"), [(0, "words"), (5, "bytes")])
def test_a_bad_budget_is_refused(size, unit):
    with pytest.raises(UsageError):
        Budget(size, unit)


@pytest.mark.parametrize("optimizer", ["greedy", "genetic"])
def test_any_function_can_be_theta_if_it_is_finite(optimizer):
    topic = Topic(["A cat sat. A zebra ran. A dog hid. Zed dozed."], [], "en")
    found = summarize(optimizer, lambda text, _: text.text.lower().count("z"), topic, Budget(5))
    assert found.text == "A zebra ran.\nZed dozed."
    with pytest.raises(UsageError, match="finite"):
        summarize(optimizer, lambda *_: float("nan"), topic, Budget(5))


def test_a_learned_scorer_can_be_theta(summeval):
    rows = np.array([features(*pair) for pair in summeval.pairs[:300]])
    system, topic = np.indices((3, 100)).reshape(2, -1)
    model = fit_learned(rows, summeval.ratings("relevance")[:300], topic, system, seed=0).model
    values = check_all_optimizers(model, summeval.topics[0], Budget(60))
    assert values["genetic"] > values["random"]


def articles(layout, path):
    for kind, batch in read(layout, [path], ReadOptions(), print):
        if kind == "articles":
            yield from batch.to_pylist()


@pytest.fixture(scope="module")
def ten_documents(public_data):
    rows = articles("tac", public_data / "tac_layout")
    topic = Topic([row["body"] for row in rows if row["topic"] == "D0929"], [], "en")
    assert len(topic.sources) == 10
    return topic


@pytest.mark.parametrize("name", ["icsi", "lexrank", "js1"])
def test_a_topic_of_ten_documents(ten_documents, name):
    values = check_all_optimizers(THETAS[name], ten_documents, Budget(100))
    assert values["greedy"] > max(values["lead"], values["random"])


@pytest.mark.parametrize("optimizer", ["ilp", "greedy", "genetic"])
def test_a_time_limit_leaves_a_summary_and_a_note(ten_documents, optimizer):
    theta = THETAS["tfidf1" if optimizer == "ilp" else "support"]
    found = summarize(optimizer, theta, ten_documents, Budget(100), time_limit=1e-9)
    assert 0 < Budget(100).measure(found.text, "en") <= 100
    assert "time limit" in found.note
    assert ("gap of at most" in found.note) == (optimizer == "ilp")


def test_japanese_articles_by_characters(public_data):
    rows = articles("livedoor", public_data / "livedoor/ldcc.tar.gz")
    for row in list(rows)[::1500]:
        topic = Topic([f"{row['title']}\n\n{row['body']}"], [], "ja")
        values = check_all_optimizers(THETAS["icsi"], topic, Budget(200, "chars"))
        assert values["ilp"] > values["lead"] > 0


def test_the_solver_prints_nothing(capfd, monkeypatch):
    milp = scipy.optimize.milp

    def chatty(*arguments, **options):
        ctypes.CDLL(None).puts(b"debugging")
        return milp(*arguments, **options)

    monkeypatch.setattr(scipy.optimize, "milp", chatty)
    topic = Topic(["Red cat sat. Red cat ran far. Blue dog sat down. Blue dog ran."], [], "en")
    assert OPTIMIZERS["ilp"](SOURCE_SCORERS["icsi"], topic, Budget(7), seed=0, time_limit=9).text
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr().out == ""
