"""Keys of [log.rename] such as `"state[12:24]" = "dq"`, which name a part of an array."""

import re
from dataclasses import replace

from trueup.errors import TrueupError
from trueup.logs.limits import MAX_COLUMNS
from trueup.logs.log import JOINT_QUANTITIES, VECTORS
from trueup.logs.options import ReadOptions

_SLICE = re.compile(r"(.+)\[(\d{1,9}):(\d{1,9})\]")


def is_named_by_slices(array: str, options: ReadOptions) -> bool:
    """Whether robot.toml speaks of the columns of an array, or of a file of that name."""
    return any(key.startswith(f"{array}[") for key in options.rename)


def expand_slices(options: ReadOptions) -> ReadOptions:
    """With a key for each column of a span. As in Python, its end is not part of it."""
    rename: dict[str, str] = {}
    for key, quantity in options.rename.items():
        if not (span := _SLICE.fullmatch(key)):
            continue
        places = range(int(span[2]), int(span[3]))[:MAX_COLUMNS]
        names = list(VECTORS.get(quantity, ()))
        if quantity == "imu_q":
            names = [f"imu_q{axis}" for axis in options.quaternion or ""]
        elif quantity in (*JOINT_QUANTITIES, "obs", "touch", ""):
            names = [quantity and f"{quantity}{at}" for at in range(len(places))]
        if not places or len(names) != len(places):
            raise TrueupError(
                f"'{key}' under [log.rename] has {len(places)} columns, which do not make up "
                f"'{quantity}'. A span such as [0:3] leaves out its end, and a quaternion needs "
                "`quaternion` under [log]."
            )
        rename |= {f"{span[1]}[{at}]": name for at, name in zip(places, names, strict=True)}
    return replace(options, rename=rename | dict(options.rename)) if rename else options
