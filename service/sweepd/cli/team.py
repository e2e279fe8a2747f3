"""Commands for a team: named tokens, and who changed what."""

from typing import Annotated, Literal

from typer import Argument, Option, Typer

from sweepd.cli.options import Flags, Json, given
from sweepd.errors import Invalid

app = Typer()
tokens = Typer(help="Add, cap, renew, list and revoke named tokens.", no_args_is_help=True)

MaxPriority = Annotated[
    str | None, Option(metavar="P|none", help="The most priority that its experiments get.")
]
MaxShare = Annotated[
    str | None,
    Option(metavar="F|none", help="The fraction of the cluster that they may hold together."),
]


@app.command()
def changes(
    subject: Annotated[str | None, Argument(help="An id, `last`, a data set or a token.")] = None,
    user: Annotated[str | None, Option(help="Only those made with this token.")] = None,
    limit: Annotated[int, Option(min=1, help="The most to show.")] = 50,
    json: Json = False,
) -> None:
    """Show who changed or deleted what, the newest first."""
    from sweepd.cli import output, show_team
    from sweepd.cli.session import CommandSession

    with CommandSession() as session:
        found = session.changes(subject and session.find(subject), user=user, limit=limit)
        output.result(found, json, show_team.changes)


@tokens.command("add")
def add_token(
    name: str,
    access: Annotated[
        Literal["read", "write", "code"], Option(help="`code` may add scripts too.")
    ] = "read",
    max_priority: MaxPriority = None,
    max_share: MaxShare = None,
    json: Json = False,
) -> None:
    """Make a token, and print it this once."""
    from sweepd.cli import output
    from sweepd.cli.session import CommandSession

    caps = _caps(max_priority=max_priority, max_share=max_share)
    with CommandSession() as session:
        made = session.add_token(name, access, **caps)
        output.result(made, json, lambda new: output.say(new.token))


@tokens.command("cap")
def cap_token(
    name: str, max_priority: MaxPriority = None, max_share: MaxShare = None, json: Json = False
) -> None:
    """Change a token's caps, for its present experiments too."""
    from sweepd.cli import output, show_team
    from sweepd.cli.session import CommandSession

    if not (caps := _caps(max_priority=max_priority, max_share=max_share)):
        raise Invalid("give --max-priority, --max-share or both; `none` lifts a cap")
    with CommandSession() as session:
        output.result(session.cap_token(name, **caps), json, lambda t: show_team.tokens([t]))


@tokens.command("renew")
def renew_token(name: str, json: Json = False) -> None:
    """Replace a token's secret. The new one still changes its work."""
    from sweepd.cli import output
    from sweepd.cli.session import CommandSession

    with CommandSession() as session:
        output.result(session.renew_token(name), json, lambda new: output.say(new.token))


@tokens.command("list")
def list_tokens(json: Json = False) -> None:
    """List the named tokens."""
    from sweepd.cli import output, show_team
    from sweepd.cli.session import CommandSession

    with CommandSession() as session:
        output.result(session.tokens(), json, show_team.tokens)


@tokens.command("revoke")
def revoke_token(name: str) -> None:
    """End a token's use at once."""
    from sweepd.cli import output
    from sweepd.cli.session import CommandSession

    with CommandSession() as session:
        session.revoke_token(name)
        output.note(f"Revoked {name}")


def _caps(**flags: str | None) -> Flags:
    return {name: None if text == "none" else text for name, text in given(flags).items()}
