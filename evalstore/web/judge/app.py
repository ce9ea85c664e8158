"""The rating page's routes. Users' text reaches the browser only as JSON."""

import threading
from dataclasses import asdict
from typing import Any

from flask import Flask, Response, abort, request

from evalstore.errors import UsageError
from evalstore.web.judge.access import Access
from evalstore.workflows.judging.dispatcher import Dispatcher

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
# Flask would ask the system, and a Windows registry may call a script text/plain.
_TYPES = {"js": "text/javascript", "css": "text/css"}


def create_app(dispatcher: Dispatcher, access: Access, rater: str | None = None) -> Flask:
    app, lock = Flask(__name__), threading.Lock()

    @app.before_request
    def guard() -> None:
        if not access.is_ours(request.headers.get("Host", ""), request.headers.get("Origin")):
            abort(403, "Open the address that evalstore judge printed.")
        # The page's own files hold no data, and a browser cannot send a token for them.
        if request.endpoint != "static" and not access.admits(request.args.get("token")):
            abort(403, "Open the address that evalstore judge printed, with its token.")

    @app.after_request
    def secure(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if request.endpoint in ("page", "static") and response.status_code == 200:
            response.mimetype = _TYPES.get(request.path.rpartition(".")[2], "text/html")
        return response

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/task")
    def task() -> dict[str, Any]:
        points, language = list(dispatcher.task.scale.points), dispatcher.task.language
        return {
            "name": dispatcher.task.name,
            "language": language,
            "points": points,
            "rater": rater,
        }

    @app.post("/api/<any(next, rate, skip, unskip, undo):action>")
    def act(action: str) -> dict[str, Any]:
        with lock:
            name = dispatcher.sign_in(_field("rater", str))
            if action == "rate":
                dispatcher.rate(name, _field("item", str), _field("values", dict))
            elif action == "skip":
                dispatcher.skip(name, _field("item", str))
            elif action == "unskip":
                dispatcher.unskip(name)
            elif action == "undo":
                dispatcher.undo(name)
            return _state(dispatcher, name)

    @app.errorhandler(UsageError)
    def refused(error: UsageError) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 400

    @app.errorhandler(OSError)
    def not_saved(error: OSError) -> tuple[dict[str, str], int]:
        return {"error": f"The server cannot write to its disk: {error.strerror}."}, 507

    return app


def _field(name: str, kind: type) -> Any:
    body = request.get_json()
    if not isinstance(body, dict) or not isinstance(body.get(name), kind):
        raise UsageError(f'The request lacks "{name}".')
    return body[name]


def _state(dispatcher: Dispatcher, name: str) -> dict[str, Any]:
    turn = dispatcher.turn(name)
    item = turn.item and {
        "id": turn.item.id,
        "context": [passage._asdict() for passage in turn.item.context],
        "subject": turn.item.subject._asdict(),
        "questions": turn.questions,
    }
    standings = [
        {"name": key, **asdict(found)} for key, found in dispatcher.task.standings().items()
    ]
    progress = {"done": turn.done, "left": turn.left, "skipped": turn.skipped}
    return {"rater": name, "item": item, "standings": standings, **progress}
