"""Removal of advice about options that a command lacks, for commands that call other commands."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from trueup.errors import TrueupError

_OPTION = re.compile(r"`[^`]*`|(--[a-z][a-z-]*)")
"""Matches an option. Text between backticks is skipped, since it quotes another command."""


def without_foreign_options(context: typer.Context, message: str) -> str:
    """Drop the sentences that name an option which this command lacks, except for the first."""
    own = {"", *(name for each in context.command.params for name in each.opts)}
    cause, *rest = re.split(r"(?<=\.) (?=[A-Z`-])", message)
    return " ".join([cause, *(each for each in rest if own.issuperset(_OPTION.findall(each)))])


@contextmanager
def errors_without_foreign_options(context: typer.Context) -> Iterator[None]:
    """Apply `without_foreign_options` to any TrueupError that the block raises."""
    try:
        yield
    except TrueupError as error:
        raise TrueupError(without_foreign_options(context, str(error))) from error
