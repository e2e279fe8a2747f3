"""From a template to a response."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from sweepd import limits
from sweepd.records import ACTIVE, ENDED
from sweepd.results import formatting
from sweepd.server.access import User
from sweepd.web import assets, wording
from sweepd_spaces.metrics import METRICS

if TYPE_CHECKING:
    from jinja2 import Environment


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, FileSystemLoader

    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    templates = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    shown: list[Callable[..., str]] = [
        formatting.value,
        formatting.percent,
        formatting.duration,
        formatting.counted,
    ]
    shown += [wording.kind, wording.baseline, wording.meaning, wording.upper_first]
    templates.filters |= {write.__name__: write for write in shown} | {"thousands": "{:,}".format}
    templates.globals.update(ACTIVE=ACTIVE, ENDED=ENDED, METRICS=METRICS, write=formatting)
    templates.globals.update(most_trials=limits.TRIALS)
    templates.globals.update(FINDINGS=wording.FINDINGS)
    return templates


def render(
    request: Request, template: str, user: User | None, status: int = 200, **values: Any
) -> Response:
    def link(**changes: Any) -> str:
        """This page, with its query changed; None removes a key."""
        query = {**request.query_params, **changes}
        return "?" + urlencode({key: given for key, given in query.items() if given is not None})

    supervisor = request.app.state.service.supervisor
    page = (
        _templates()
        .get_template(f"{template}.html")
        .render(
            user=user,
            writes=user and user.access != "read",
            cluster=user and supervisor.cluster,
            trouble=user and supervisor.trouble,
            static=assets.folder(),
            path=request.url.path,
            link=link,
            **values,
        )
    )
    return HTMLResponse(page, status)


def error_page(request: Request, status: int, message: str) -> Response:
    if status == 401:
        wanted = request.url.path + (f"?{request.url.query}" if request.url.query else "")
        return RedirectResponse(f"/sign-in?{urlencode({'next': wanted})}", 303)
    return render(request, "error", None, status, code=status, message=message)
