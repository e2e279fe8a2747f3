"""Refusing a flag that is given twice, of which Typer would keep the last and say nothing."""

from collections import Counter
from typing import Any

from typer import TyperException
from typer.core import TyperGroup, TyperOption

from sweepd.errors import Invalid


class StrictGroup(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        resolved = super().resolve_command(ctx, args)
        command: Any
        _, command, rest = resolved
        while isinstance(command, TyperGroup) and rest and rest[0] in command.commands:
            command, rest = command.commands[rest[0]], rest[1:]
        parser = command.make_parser(ctx)
        parser.allow_interspersed_args = True
        try:
            given = parser.parse_args(list(rest))[2]
        except TyperException:
            return resolved  # the command's own parsing reports it
        for flag, count in Counter(given).items():
            if count > 1 and isinstance(flag, TyperOption) and not flag.multiple:
                names = " or ".join([*flag.opts, *flag.secondary_opts])
                raise Invalid(f"{names} is given {count} times, and counts only once; keep one")
        return resolved
