"""Options that take all the paths to which a shell expands a pattern."""

from itertools import pairwise
from typing import Any

from trueup.cli.help_text import Command

_OTHER_LOGS = ("--validate", "--against")


class OtherLogsCommand(Command):
    """A command whose `--validate` or `--against` takes every path that follows it.

    A shell expands `--validate test/*` to many words, and none of them may become one of LOGS.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words: list[str] = []
        arguments, option = 0, ""
        valued = {
            name for each in self.params if not getattr(each, "is_flag", 1) for name in each.opts
        }
        for previous, word in pairwise(["", *args]):
            if word.startswith("-"):
                option = word.partition("=")[0]
            elif previous not in valued:
                if option in _OTHER_LOGS and arguments >= 2:
                    words.append(option)
                else:
                    arguments, option = arguments + 1, ""
            words.append(word)
        return super().parse_args(ctx, words)
