"""Tokens and changes, for people to read."""

from sweepd.cli.output import table, when
from sweepd.views import Change, Token


def tokens(found: list[Token]) -> None:
    table(
        ["name", "access", "max priority", "max share", "created", "revoked"],
        (
            [t.name, t.access, t.max_priority, t.max_share, when(t.created), when(t.revoked)]
            for t in found
        ),
    )


def changes(found: list[Change]) -> None:
    table(
        ["when", "who", "did", "to", "details"],
        ([when(c.time), c.user, c.action, f"{c.kind} {c.subject}", c.details] for c in found),
    )
