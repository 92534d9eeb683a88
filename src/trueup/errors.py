"""The one exception that bad input raises, and helpers for its messages."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches


class TrueupError(Exception):
    """The error for unusable input. Its message names the place, the problem and the remedy."""


@contextmanager
def parse_errors(
    path: object, kind: str, remedy: str = "Copy or record it again."
) -> Iterator[None]:
    """Turn any exception of another library's parser into a TrueupError that names the file."""
    try:
        yield
    except TrueupError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:100] or type(error).__name__
        raise TrueupError(f"{path}: not {kind}, or a damaged one ({reason}). {remedy}") from error


def listing(names: Iterable[str], most: int = 8) -> str:
    """Join names with commas, cutting a long list short."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def series(words: Sequence[str], conjunction: str) -> str:
    """Join one or more words as a sentence does, as in `a, b or c`."""
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def first_sentence(text: str) -> str:
    """Return the first sentence of some text, with its full stop."""
    return f"{text.partition('. ')[0].rstrip('.')}."


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known name, or else lists the known names."""
    known = list(known)
    nearest = get_close_matches(name, known, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Known: {listing(known, 16)}."


def check_seed(seed: int) -> None:
    """Refuse a seed that NumPy's generators do not accept."""
    if seed < 0:
        raise TrueupError(f"The seed must be 0 or more, not {seed}.")
