"""For a command that does the work of others: no advice about options that it lacks."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from trueup.errors import TrueupError

_OPTION = re.compile(r"`[^`]*`|(--[a-z][a-z-]*)")
"""One between backticks is part of another command's line."""


def own_advice(context: typer.Context, message: str) -> str:
    """A message without the sentences that name a foreign option. Its first, the cause, stays."""
    own = {"", *(name for each in context.command.params for name in each.opts)}
    cause, *rest = re.split(r"(?<=\.) (?=[A-Z`-])", message)
    return " ".join([cause, *(each for each in rest if own.issuperset(_OPTION.findall(each)))])


@contextmanager
def only_own_advice(context: typer.Context) -> Iterator[None]:
    """`own_advice`, for the errors of a block."""
    try:
        yield
    except TrueupError as error:
        raise TrueupError(own_advice(context, str(error))) from error
