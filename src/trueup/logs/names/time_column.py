"""Recognising the time column by its name."""

import re
from collections.abc import Iterable, Mapping

from trueup.logs.units import split_unit

PLAIN_NAMES = ("t", "time", "timestamp", "stamp")
_OTHER_NAMES = re.compile(
    r"(ts|times|timestamps|datetime|clock|epoch|elapsed|uptime|secs?|seconds|millis|micros|[mun]s)"
    r"|(elapsed|sim|wall|log|unix|epoch|ros|sys|system|host|real|rel|relative|monotonic|utc|iso"
    r"|sample)(t|time|timestamp)|(time|t)(elapsed|utc|iso)|(field)?(header)?stamp(secs?)?|tv"
)


def time_title(titles: Iterable[str], rename: Mapping[str, str]) -> str | None:
    """The likeliest title of the time."""
    return next(iter(time_columns(titles, rename)), None)


def time_columns(titles: Iterable[str], rename: Mapping[str, str]) -> list[str]:
    """The likeliest first; only the one, if it is stated."""

    def rank(title: str) -> int:
        bare = split_unit(title)[0]
        if (given := rename.get(title, rename.get(bare))) is not None:
            return 0 if given.lower() in ("t", "time") else 9
        if (word := letters(bare)) in PLAIN_NAMES:
            return 1 + PLAIN_NAMES.index(word)
        return 5 if _OTHER_NAMES.fullmatch(word) else 6 if word == "date" else 9

    ranks = {title: rank(title) for title in titles}
    likely = sorted((title for title in ranks if ranks[title] < 9), key=ranks.__getitem__)
    return likely[:1] if likely and not ranks[likely[0]] else likely


def letters(title: str) -> str:
    return re.sub(r"[\W_]", "", title.lower())
