"""The errors that users see, in the one shape that the API gives them."""

from typing import Any, ClassVar


class SweepdError(Exception):
    """A request that cannot be met. `problems` name each field at fault."""

    status: ClassVar[int] = 500

    def __init__(self, message: str, problems: list[dict[str, Any]] | None = None) -> None:
        super().__init__(message)
        self.problems = problems or []


class Unauthorized(SweepdError):
    status = 401


class Forbidden(SweepdError):
    status = 403


class NotFound(SweepdError):
    status = 404


class Conflict(SweepdError):
    status = 409


class TooLarge(SweepdError):
    status = 413


class Invalid(SweepdError):
    status = 422


class Busy(SweepdError):
    status = 429


class Unavailable(SweepdError):
    status = 503


class DiskFull(SweepdError):
    status = 507
