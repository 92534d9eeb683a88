"""Keys of [log.rename] such as `"state[12:24]" = "dq"`, which name a slice of an array."""

import re
from dataclasses import replace

from trueup.errors import TrueupError
from trueup.logs.limits import MAX_COLUMNS
from trueup.logs.log import JOINT_QUANTITIES, VECTORS
from trueup.logs.options import ReadOptions

_SLICE = re.compile(r"(.+)\[(\d{1,9}):(\d{1,9})\]")


def is_named_by_slices(array: str, options: ReadOptions) -> bool:
    """Check whether robot.toml names the columns of an array, or of a file with that stem."""
    return any(key.startswith(f"{array}[") for key in options.rename)


def expand_slices(options: ReadOptions) -> ReadOptions:
    """Give each column of a slice a key of its own. As in Python, a slice excludes its end."""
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
                f"'{quantity}'. A slice such as [0:3] leaves out its end, and a quaternion needs "
                "`quaternion` under [log]."
            )
        rename |= {f"{span[1]}[{at}]": name for at, name in zip(places, names, strict=True)}
    return replace(options, rename=rename | dict(options.rename)) if rename else options
