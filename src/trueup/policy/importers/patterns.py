"""Regular expressions from a config, which must not be able to hang the program."""

import re
import time
import warnings
from collections.abc import Sequence

_MOST_STEPS = 1e8
_MOST_CHARACTERS = 2000
_MOST_SECONDS = 5.0
_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?[:!=]|\(\?<[!=]|\(\?i\)|\(\?|.", re.DOTALL)


class Matcher:
    """Matches one file's patterns, within one allowance of time."""

    def __init__(self) -> None:
        self._spent = 0.0

    def matches(self, pattern: str, names: Sequence[str]) -> list[str]:
        """The names that match whole. Raises ValueError, with a clause, on a bad pattern."""
        if self._spent > _MOST_SECONDS:
            raise ValueError("is one of too many slow patterns in this file")
        longest = max(map(len, names), default=0)
        if len(pattern) > _MOST_CHARACTERS or not _steps(pattern, longest) <= _MOST_STEPS:
            raise ValueError("could take too long to match. List the names instead")
        start = time.process_time()
        try:
            with warnings.catch_warnings(action="ignore"):
                compiled = re.compile(pattern)
        except (re.error, RecursionError, OverflowError) as error:
            raise ValueError(f"is not a regular expression ({error})") from error
        found = [name for name in names if compiled.fullmatch(name)]
        self._spent += time.process_time() - start
        return found


def _steps(pattern: str, length: int) -> float:
    """A bound on the paths that backtracking can try: choices in a row multiply."""
    groups = [[1.0]]
    """For each open group, the paths through each of its alternatives."""
    previous = ""
    for token in _TOKEN.findall(pattern):
        if token == "(?" or (token in "*+{" and previous == ")"):
            return float("inf")
        if token.startswith("(") and token != "(?i)":
            groups.append([1.0])
        elif token == ")" and len(groups) > 1:
            paths = sum(groups.pop())
            groups[-1][-1] *= paths
        elif token == "|":
            groups[-1].append(1.0)
        elif token in "*+{?":
            groups[-1][-1] *= 2 if token == "?" else length + 1
        previous = token
    return sum(groups[0])
