"""The page's web application. Every address starts with a secret, and a sample is asked for only by its row."""

import hmac
from collections.abc import Callable
from typing import Any

from flask import Blueprint, Flask, Response, abort, render_template, request

from sparring.errors import SparringError
from sparring.labelling.previews import Media
from sparring.labelling.session import Json, Session

_MOST_REQUEST_BYTES = 1 << 20
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def application(session: Session, token: str, save: Callable[[], Json], finish: Callable[[], None]) -> Flask:
    app = Flask(__name__, static_folder="page", static_url_path=f"/{token}/page", template_folder="page")
    # Another host name is a site whose address was turned to this machine.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=_MOST_REQUEST_BYTES)
    app.register_blueprint(_routes(session, save, finish), url_prefix=f"/{token}")

    @app.before_request
    def refuse_strangers() -> None:
        own = request.headers.get("Origin", origin := f"http://{request.host}") == origin
        opened = request.method == "GET" and request.headers.get("Sec-Fetch-Mode") == "navigate"
        from_elsewhere = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not opened
        if not hmac.compare_digest(request.path.split("/")[1].encode(), token.encode()) or from_elsewhere or not own:
            abort(403, "Open the whole address that `sparring label` printed.")

    @app.after_request
    def confine(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    for mistake in (SparringError, OSError):
        app.register_error_handler(mistake, lambda error: ({"error": str(error)}, 409))
    return app


def _routes(session: Session, save: Callable[[], Json], finish: Callable[[], None]) -> Blueprint:
    routes = Blueprint("page", __name__)

    def known(row: Any) -> int:
        return row if type(row) is int and 0 <= row < len(session.ids) else abort(404)

    def field(content: Any, name: str, kind: type) -> Any:
        return content[name] if isinstance(content, dict) and isinstance(content.get(name), kind) else abort(400)

    def served(media: Media | None) -> Response:
        content, media_type = media or abort(404)
        response = Response(content, mimetype=media_type, headers={"Cache-Control": "private, max-age=600"})
        response.make_conditional(request, accept_ranges=True, complete_length=len(content))  # Safari asks in parts
        return response

    @routes.get("/")
    def page() -> str:
        return render_template("page.html", labels=session.store.path.name, kind=session.kind)

    @routes.get("/state")
    def state() -> Json:
        return session.state(request.args.get("version", type=int))

    @routes.get("/map")
    def flat_map() -> Json:
        return session.map()

    @routes.get("/sample/<int:row>")
    def sample(row: int) -> Json:
        return session.sample(known(row))

    @routes.get("/alike/<int:row>")
    def alike(row: int) -> list[Json]:
        return session.alike(known(row))

    @routes.get("/<any(small, large):size>/<int:row>")
    def picture(size: str, row: int) -> Response:
        return served(session.previews.picture(known(row), size == "large"))

    @routes.get("/sound/<int:row>")
    def sound(row: int) -> Response:
        return served(session.previews.sound(known(row)))

    @routes.post("/labels")
    def label() -> Json:
        content = request.get_json()
        changes = [
            (known(field(change, "row", int)), field(change, "was", str), field(change, "label", str))
            for change in field(content, "changes", list)
        ]
        like = None if content.get("like") is None else known(content["like"])
        return {"changed": session.label(changes, like), "state": session.state()}

    @routes.post("/skip")
    def skip() -> Json:
        session.skip(known(field(request.get_json(), "row", int)), field(request.get_json(), "skipped", bool))
        return {"state": session.state()}

    @routes.post("/classes")
    def add_class() -> Json:
        return {"name": session.add_class(field(request.get_json(), "name", str)), "state": session.state()}

    @routes.post("/save")
    def save_classifier() -> Json:
        return save()

    @routes.post("/finish")
    def stop() -> Response:
        response = Response("{}", mimetype="application/json")
        response.call_on_close(finish)
        return response

    return routes
