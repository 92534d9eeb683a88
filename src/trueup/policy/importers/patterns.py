"""Matching a config's regular expressions against names, within a time limit."""

import re
import time
import warnings
from collections.abc import Sequence
from math import prod

import regex

_MAX_SECONDS = 2.0
_MAX_UNROLLED_LENGTH = 20_000
_TOO_SLOW = "could take too long to match. List the names instead"


class Matcher:
    """A matcher for the patterns of one file, which share one time limit."""

    def __init__(self) -> None:
        self._seconds_left = _MAX_SECONDS

    def matches(self, pattern: str, names: Sequence[str]) -> list[str]:
        """Return the names that the pattern matches whole.

        Raises:
            ValueError: If the pattern is malformed or too slow. The message follows its name.
        """
        # The timeout does not cover compiling, which unrolls counted repeats. In verbose mode
        # their counts cannot be read off.
        repeats = prod(int(count[:9]) for count in re.findall(r"\{0*([1-9][0-9]*)", pattern))
        if len(pattern) * repeats > _MAX_UNROLLED_LENGTH or re.search(r"\(\?\w*x", pattern):
            raise ValueError(_TOO_SLOW)
        deadline = time.process_time() + self._seconds_left
        try:
            with warnings.catch_warnings(action="ignore"):
                re.compile(pattern)  # Trainers use `re`, so its syntax is all that is allowed.
            compiled = regex.compile(pattern)
            return [
                name
                for name in names
                if compiled.fullmatch(name, timeout=max(deadline - time.process_time(), 0))
            ]
        except TimeoutError as error:
            raise ValueError(_TOO_SLOW) from error
        except (re.error, regex.error, RecursionError, OverflowError, ValueError) as error:
            raise ValueError(f"is not a regular expression ({error})") from error
        finally:
            self._seconds_left = deadline - time.process_time()
