"""The rating page's routes. Users' text reaches the browser only as JSON."""

from typing import Any

from flask import Flask, Response, abort, request

from evalstore.errors import StoreError, UsageError
from evalstore.rating.dispatcher import ChangedError, Dispatcher
from evalstore.web.judge.access import Access
from evalstore.web.judge.views import View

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
    app = Flask(__name__)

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
        return {"name": dispatcher.task.name, "together": dispatcher.task.together, "rater": rater}

    @app.post("/api/<any(show, rate, skip, undo, history):action>")
    def act(action: str) -> dict[str, Any]:
        with dispatcher.current():
            name, wanted = dispatcher.name(_field("rater", str)), None
            if action == "rate":
                answer = _field("points", dict), _field("asking", str)
                dispatcher.rate(name, _field("step", str), _field("item", str), *answer)
            elif action == "skip":
                dispatcher.skip(name, _field("step", str), _field("item", str))
            elif action == "undo":
                wanted = dispatcher.undo(name, _field("step", str), _field("of", str))
            elif action == "show":
                wanted = _field("item", str)
            view = View(dispatcher, name, _field("language", str))
            return view.history() if action == "history" else view.turn(wanted)

    @app.errorhandler(UsageError)
    def refused(error: UsageError) -> tuple[str, int]:
        """The page words each status, in the rater's language."""
        return "", 409 if isinstance(error, ChangedError) else 400

    @app.errorhandler(OSError)
    @app.errorhandler(StoreError)
    def not_saved(error: Exception) -> tuple[str, int]:
        dispatcher.task.notify(f"An answer could not be saved: {error}")
        return "", 507

    return app


def _field(name: str, kind: type) -> Any:
    body = request.get_json()
    if not isinstance(body, dict) or not isinstance(body.get(name), kind):
        raise UsageError(f'The request lacks "{name}".')
    return body[name]
