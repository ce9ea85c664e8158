"""The rating page's routes. Users' text reaches the browser only as JSON."""

from typing import Any

from flask import Flask, Response, abort, request

from evalstore.errors import StoreError, UsageError
from evalstore.inputs.raters import rater_name
from evalstore.rating.dispatcher import Answer, AnsweredError, ChangedError, Dispatcher, Place
from evalstore.rating.follower import Follower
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


def create_app(follower: Follower, access: Access, rater: str | None = None) -> Flask:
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
        return {"name": follower.task.name, "together": follower.task.together, "rater": rater}

    @app.post("/api/<any(show, rate, skip, undo, rename, history):action>")
    def act(action: str) -> dict[str, Any]:
        with follower.current() as work:
            name = work.ledger.spelling(rater_name(_field("rater")))
            dispatcher = Dispatcher(follower.database, work, name, _field("page"))
            view = View(dispatcher, _field("language"))
            if action == "history":
                return view.history()
            return view.turn(_done(dispatcher, action))

    @app.errorhandler(AnsweredError)
    def answered(error: AnsweredError) -> tuple[dict[str, float], int]:
        return {"point": error.point}, 412

    @app.errorhandler(UsageError)
    def refused(error: UsageError) -> tuple[str, int]:
        """The page words each status, in the rater's language."""
        return "", 409 if isinstance(error, ChangedError) else 400

    @app.errorhandler(OSError)
    @app.errorhandler(StoreError)
    def not_saved(error: Exception) -> tuple[str, int]:
        follower.task.notify(f"An answer could not be saved: {error}")
        return "", 507

    return app


def _done(dispatcher: Dispatcher, action: str) -> Place:
    """Do what the request asks. Returns where the rater is to be next, if that is not open."""
    if action == "undo":
        return dispatcher.undo(_field("step"), _field("of"))
    if action == "skip":
        dispatcher.skip(_field("step"), _field("item"))
        return Place()
    if action == "rename":
        dispatcher.take_over(_field("was"))
        return Place()
    place = Place(_field("item"), _field("criterion"))
    if action == "show":
        return place
    shown = _field("shown", int, float, type(None))
    dispatcher.rate(_field("step"), Answer(place, _field("point", int), shown, _field("asking")))
    next_criterion = _field("then")
    return Place(place.item, next_criterion) if next_criterion else Place()


def _field(name: str, *types: type) -> Any:
    """A field of the request, which by default is text."""
    body = request.get_json()
    if not isinstance(body, dict) or type(body.get(name)) not in (types or (str,)):
        raise UsageError(f'The request lacks "{name}".')
    return body.get(name)
