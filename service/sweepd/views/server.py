"""The server's state, and its tokens."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from sweepd.records import (
    Cluster,
)
from sweepd.views.base import View
from sweepd_spaces.strict import Strict

Access = Literal["read", "write"]
TOKEN_NAME = r"^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$"


class Health(View):
    status: Literal["ok"] = "ok"
    version: str


class Status(View):
    cluster: Cluster | None
    trouble: str | None
    """Why no trial can start now, if none can."""
    user: str


class TokenRequest(Strict):
    name: str | None = Field(None, pattern=TOKEN_NAME, description="Left out, one is made up.")
    access: Access = "read"


class Token(View):
    name: str
    access: Access
    created: datetime
    revoked: datetime | None = None


class NewToken(Token):
    token: str = Field(repr=False)
    """Shown this once."""


class SignInKey(View):
    key: str = Field(repr=False)
    """Opening `/sign-in#KEY` signs one browser in, within a day."""
