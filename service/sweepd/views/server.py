"""The server's state, and its tokens."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from sweepd.records import (
    Cluster,
)
from sweepd.views.base import View
from sweepd_spaces.strict import Strict

Access = Literal["read", "write", "code"]
"""`code` may write, and add scripts too."""
TOKEN_NAME = r"^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$"


class Health(View):
    status: Literal["ok"] = "ok"
    version: str


class Caps(Strict):
    """What a token's experiments may take."""

    max_priority: float | None = Field(
        None, ge=0.01, le=100, description="The most priority that each of them gets."
    )
    max_share: float | None = Field(
        None, gt=0, le=1, description="The fraction of the cluster that they may hold together."
    )


UNCAPPED = Caps()


class Status(View):
    cluster: Cluster | None
    trouble: str | None
    """Why no trial can start now, if none can."""
    user: str
    caps: Caps


class TokenRequest(Caps):
    name: str | None = Field(None, pattern=TOKEN_NAME, description="Left out, one is made up.")
    access: Access = "read"


class Token(View):
    name: str
    access: Access
    created: datetime
    revoked: datetime | None = None
    max_priority: float | None = None
    max_share: float | None = None


class NewToken(Token):
    token: str = Field(repr=False)
    """Shown this once."""


class Change(View):
    time: datetime
    user: str
    action: str
    """Such as `submit`, `extend`, `add` or `delete`."""
    kind: str
    """Such as `experiment`, `dataset` or `token`."""
    subject: str
    """Its id or name."""
    details: dict[str, Any]
    """An experiment's `name`, what a fork came `from`, and the `request` if it was short."""


class SignInKey(View):
    key: str = Field(repr=False)
    """Opening `/sign-in#KEY` signs one browser in, within a day."""
