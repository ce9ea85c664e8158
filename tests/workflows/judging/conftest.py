from uuid import uuid4

import pytest

from evalstore.web.judge import JudgeOptions, prepare
from evalstore.web.judge.access import Access
from evalstore.web.judge.app import create_app


class Server:
    """`judge` behind Flask's test client. Making another is a restart."""

    def __init__(self, store, task=None, **options):
        with store._running() as runner:
            self.follower = prepare(runner, "default", JudgeOptions(task, **options))
        access = Access.to("127.0.0.1", store._database.workspace)
        self.client = create_app(self.follower, access).test_client()

    def item(self, state):
        with self.follower.current() as work:
            return work.items[state["item"]]

    def send(self, action, rater="r", **fields):
        """Unless a `page` is given, each rater has one tab."""
        body = {"rater": rater, "page": rater, "language": "en", "step": uuid4().hex}
        body |= {"item": "", "criterion": "", "then": ""} | fields
        return self.client.post(f"/api/{action}", json=body)

    def show(self, rater="r", **fields):
        return self.send("show", rater, **fields).json

    def answer(self, state, point, **fields):
        """Press one key, as the page does. Returns the response."""
        names = [question["name"] for question in state["questions"]]
        given = next(item["points"] for item in state["items"] if item["id"] == state["item"])
        asked = {name: state[name] for name in ("item", "criterion", "asking")}
        asked["then"] = [*names, ""][names.index(state["criterion"]) + 1]
        asked |= {"point": point, "shown": given.get(state["criterion"])}
        return self.send("rate", state["rater"], **asked | fields)

    def rate(self, state, point, **fields):
        """Answer each of an item's questions. `point` may be a function of the item."""
        point = point(self.item(state)) if callable(point) else point
        for _ in state["questions"]:
            state = self.answer(state, point, **fields).json
        return state

    def skip(self, state, **fields):
        return self.send("skip", state["rater"], item=state["item"], **fields).json

    def undo(self, state, **fields):
        return self.send("undo", state["rater"], of=state["last"]["step"], **fields).json

    def entries(self, rater="r"):
        """The lines of "My ratings"."""
        return self.send("history", rater).json["entries"]

    def finish(self, point, rater="r", **fields):
        """Returns the items that were asked."""
        state, asked = self.show(rater, **fields), []
        while state["item"]:
            asked.append(self.item(state))
            state = self.rate(state, point, **fields)
        return asked


@pytest.fixture
def judge():
    return Server
