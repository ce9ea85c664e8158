"""Whatever raters and the owner do, the page, the store and the board agree after each step."""

import random
from dataclasses import dataclass, field

import numpy as np
import pytest

ACTIONS = {
    "answer": 14,
    "change": 3,
    "stale tab": 2,
    "repeat": 1,
    "undo": 2,
    "skip": 1.5,
    "rename": 1,
    "change the pool": 0.7,
    "restart": 0.7,
}
NAMES = ("a", "b", "c")


@dataclass
class Tab:
    page: str
    rater: str
    old_screens: list = field(default_factory=list)


class Session:
    """Two tabs on one task, beside a plain record of what each rater has answered."""

    def __init__(self, judge, store, task, seed):
        self.judge, self.store, self.task = judge, store, task
        self.rng = random.Random(seed)
        self.server = judge(store, task.name, limit=3, overlap=1 + seed % 2, **task.options)
        self.tabs = [Tab("one", "a"), Tab("two", "a")]
        self.steps = {name: [] for name in NAMES}
        """Each rater's steps that stand, as a cell and a value. A skip has neither."""
        self.sent = []

    def given(self):
        return {(name, cell): value for name in NAMES for cell, value in self.steps[name] if cell}

    def answer(self, tab, state):
        item = self.server.item(state)
        cell = item.blanks[state["criterion"]].cell
        point = self.rng.choice(state["questions"][0]["points"][1:])
        value = item.value(point, tab.rater)
        fields = {"page": tab.page, "step": str(len(self.sent))}
        reply = self.server.answer(state, point, **fields)
        if reply.status_code == 412:
            earlier = reply.json["point"]
            assert item.value(earlier, tab.rater) == self.given()[tab.rater, cell] != value
            self.check()
            reply = self.server.answer(state, point, shown=earlier, **fields)
        assert reply.status_code == 200
        self.sent.append((state, point, fields))
        self.steps[tab.rater].append((cell, value))

    def take(self, action):
        server, rng = self.server, self.rng
        tab = rng.choice(self.tabs)
        state = server.show(tab.rater, page=tab.page)
        entries = server.entries(tab.rater)
        if action == "answer" and state["item"]:
            tab.old_screens.append(state)
            self.answer(tab, state)
        elif action == "change" and entries:
            item = rng.choice(entries)["item"]
            self.answer(tab, server.show(tab.rater, page=tab.page, item=item))
        elif action == "stale tab" and tab.old_screens:
            stale = rng.choice(tab.old_screens)
            if server.show(tab.rater, item=stale["item"], page=tab.page)["item"] == stale["item"]:
                self.answer(tab, stale)
        elif action == "repeat" and self.sent:
            stale, point, fields = rng.choice(self.sent)
            server.answer(stale, point, **fields)
        elif action == "undo" and state["last"]:
            own = self.steps[tab.rater]
            while not (state["last"]["skipped"] or own[-1][0]):
                own.pop()  # A skip of what is no longer asked is passed over.
            assert server.undo(state, page=tab.page)["item"] == state["last"]["item"]
            assert state["last"]["skipped"] == (own.pop()[0] is None)
        elif action == "skip" and state["item"]:
            server.skip(state, page=tab.page)
            self.steps[tab.rater].append((None, None))
        elif action == "rename":
            tab.rater, tab.old_screens = rng.choice(NAMES), []
        elif action == "change the pool":
            self.task.change_pool(self.store, rng)
        elif action == "restart":
            self.server = self.judge(self.store, self.task.name)

    def check(self):
        given = self.given()
        self.check_pages(given)
        (standing, *_) = self.server.follower.standings().values()
        stored = {
            (rater, tuple(cell)): value for rater, cell, value in self.store.rows(self.task.stored)
        }
        assert stored == given
        self.check_pages(given)
        if not standing.unranked:
            complete = self.server.show(self.tabs[0].rater, page="one")["complete"]
            assert complete <= standing.items + standing.uncounted

    def check_pages(self, given):
        for rater in {tab.rater for tab in self.tabs}:
            entries = [entry for entry in self.server.entries(rater) if not entry["skipped"]]
            listed = []
            for entry in entries:
                item = self.server.item(entry)
                cells = [b.cell for b in item.blanks.values() if (rater, b.cell) in given]
                points = [item.point(given[rater, cell], rater) for cell in cells]
                assert [float(answer.split()[0]) for answer in entry["answers"]] == points
                listed += cells
            assert sorted(listed) == sorted(cell for name, cell in given if name == rater)
            done = self.server.show(rater, page="onlooker")["done"]
            half_done = sum(len(entry["answers"]) < len(self.task.criteria) for entry in entries)
            assert len(entries) - half_done <= done <= len(entries)

    def finish(self):
        """One rater takes all that is due, held or skipped."""
        tab = self.tabs[0]
        while True:
            state = self.server.show(tab.rater, page=tab.page)
            offered = state["item"] or state["held"] or state["skipped"]
            if not offered:
                return state
            self.answer(tab, self.server.show(tab.rater, page=tab.page, item=offered))


class Similarity:
    name, options, criteria = "similarity", {}, ("similarity",)
    stored = """select rater, [least(a, b), greatest(a, b), text_digest], value from similarities
        where rater is not null"""
    board = "select vector_set, value, n from vector_leaderboard where metric = 'human_ndcg'"

    def change_pool(self, store, rng):
        ids = store.column("select id from articles order by id")
        vectors = np.random.default_rng(rng.randrange(99)).normal(size=(len(ids), 4))
        store.ingest("vectors", vectors, ids=ids, name="later", replace=True)


class Summaries:
    name, criteria = "summaries", ("tone", "brevity")
    options = {"criteria": criteria}  # noqa: RUF012
    stored = """select distinct rater, [topic, text_digest, criterion], value from judgments
        where criterion in ('tone', 'brevity')"""
    board = "select system, value, n from system_leaderboard where scorer = 'human:tone'"

    def change_pool(self, store, rng):
        name = (
            f"later-{'abcdefgh'[store.value('select count(distinct system) - 3 from summaries')]}"
        )
        topics = store.column("select distinct topic from summaries")
        store.ingest("summaries", [{"topic": t, "system": name, "text": name} for t in topics])


class Preferences(Summaries):
    name, options, criteria = "preferences", {}, ("overall",)
    stored = """select rater, [topic, a, b, text_digest, criterion], value from stored_preferences
        where not superseded and rater is not null"""
    board = "select system, value, n from system_leaderboard where scorer = 'preferred:overall'"


@pytest.fixture
def three_systems(store):
    """Two of them write the same on every other topic."""
    rows = [
        {"topic": f"t{t}", "system": system, "text": f"{system[: 1 + t % 2]} on {t}."}
        for t in range(8)
        for system in ("x1", "x2", "y")
    ]
    store.ingest("summaries", rows, language="en")
    return store


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("task", [Similarity(), Summaries(), Preferences()], ids=lambda t: t.name)
def test_any_order_of_steps(judge, request, task, seed):
    store = request.getfixturevalue("news" if task.name == "similarity" else "three_systems")
    session = Session(judge, store, task, seed)
    for action in session.rng.choices(list(ACTIONS), list(ACTIONS.values()), k=45):
        session.take(action)
        session.check()

    end = session.finish()
    session.check()
    standing, *_ = session.server.follower.standings().values()
    store.score(
        resamples=100,
        **{"metric": "human_ndcg"} if task.name == "similarity" else {"scorer": "length"},
    )
    board = store.rows(task.board)
    assert standing.values == pytest.approx({name: value for name, value, _ in board})
    assert {n for *_, n in board} == {end["complete"]}
    assert store.check().empty
