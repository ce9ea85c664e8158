from uuid import uuid4

import pytest

from evalstore.web.judge import JudgeOptions, prepare
from evalstore.web.judge.access import Access
from evalstore.web.judge.app import create_app


class Server:
    """`judge` behind Flask's test client. Making another is a restart."""

    def __init__(self, store, task=None, **options):
        with store._running() as runner:
            self.dispatcher = prepare(runner, "default", JudgeOptions(task, **options))
        access = Access.to("127.0.0.1", store._database.workspace)
        self.client = create_app(self.dispatcher, access).test_client()

    def send(self, action, rater="r", **fields):
        body = {"rater": rater, "language": "en", "step": uuid4().hex, "item": ""}
        body |= {"asking": self.dispatcher.task.asking} | fields
        return self.client.post(f"/api/{action}", json=body)

    def show(self, rater="r", **fields):
        return self.send("show", rater, **fields).json

    def rate(self, state, point, **fields):
        """`point` may be a function of the item that is shown."""
        point = point(self.dispatcher.items[state["item"]]) if callable(point) else point
        points = {question["name"]: point for question in state["questions"]}
        fields |= {"item": state["item"], "points": points, "asking": state["asking"]}
        return self.send("rate", state["rater"], **fields).json

    def skip(self, state):
        return self.send("skip", state["rater"], item=state["item"]).json

    def undo(self, state):
        return self.send("undo", state["rater"], of=state["last"]["step"]).json

    def finish(self, point, rater="r"):
        """Returns the items that were asked."""
        state, asked = self.show(rater), []
        while state["item"]:
            asked.append(self.dispatcher.items[state["item"]])
            state = self.rate(state, point)
        return asked


@pytest.fixture
def judge():
    return Server
