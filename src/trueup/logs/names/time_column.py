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


def find_time_column(raw_names: Iterable[str], rename: Mapping[str, str]) -> str | None:
    """Return the raw name that is most likely the time, or None."""
    return next(iter(time_columns(raw_names, rename)), None)


def time_columns(raw_names: Iterable[str], rename: Mapping[str, str]) -> list[str]:
    """Return the raw names that may be the time, the likeliest first, or only a stated one."""

    def rank(raw_name: str) -> int:
        bare = split_unit(raw_name)[0]
        if (given := rename.get(raw_name, rename.get(bare))) is not None:
            return 0 if given.lower() in ("t", "time") else 9
        if (word := letters(bare)) in PLAIN_NAMES:
            return 1 + PLAIN_NAMES.index(word)
        return 5 if _OTHER_NAMES.fullmatch(word) else 6 if word == "date" else 9

    ranks = {raw_name: rank(raw_name) for raw_name in raw_names}
    likely = sorted((raw_name for raw_name in ranks if ranks[raw_name] < 9), key=ranks.__getitem__)
    return likely[:1] if likely and not ranks[likely[0]] else likely


def letters(raw_name: str) -> str:
    """Return a name in lower case, with only its letters and digits."""
    return re.sub(r"[\W_]", "", raw_name.lower())
