"""Finding where the files that describe one policy disagree."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

from trueup.errors import listing
from trueup.findings import Finding
from trueup.policy.importers.compare_terms import term_history, term_option, term_order
from trueup.policy.importers.difference import Difference, same_number, shown
from trueup.policy.importers.imported_config import ByJoint, ImportedConfig

_TABLES = {
    "home": ("joint.home", "home", "rad", "`home`"),
    "action_scale": ("action.scale", "action scale", "", "`action_scale` under [policy]"),
    "action_offset": ("action.scale", "action offset", "rad", "`action_offset` under [policy]"),
    "kp": ("servo.gain", "kp", "N m/rad", "`kp` under [servo]"),
    "kd": ("servo.gain", "kd", "N m s/rad", "`kd` under [servo]"),
}
"""For each key: the finding's code, the quantity's name, its unit and its place in robot.toml."""


_Check = Callable[[ImportedConfig, ImportedConfig], Difference | None]


def disagreements(configs: Sequence[ImportedConfig]) -> list[Finding]:
    """Report one finding for each quantity that differs between any two files, faults first.

    The first config is robot.toml's. A difference is only a note if either value is a guess.
    """
    checks: list[_Check] = [_joint_order, *(partial(_by_joint, key) for key in _TABLES), _rate]
    checks += [term_order, term_history, *(partial(term_option, key) for key in ("scale", "clip"))]
    findings = []
    for check in checks:
        found = [
            _finding(difference, first, second)
            for first, second in combinations(configs, 2)
            if (difference := check(first, second))
        ]
        findings += sorted(found, key=_is_note)[:1]
    return sorted(findings, key=_is_note)


def _is_note(finding: Finding) -> bool:
    return finding.severity == "note"


def _finding(difference: Difference, first: ImportedConfig, second: ImportedConfig) -> Finding:
    caveats = [
        f" The value from {side.source} is a guess: {side.guesses[field]}."
        for side in (first, second)
        for field in difference.fields
        if field in side.guesses
    ]
    fix = f"Find which file is of this policy's training run, and set {difference.line} from it."
    if first.source == "robot.toml":
        fix = (
            f"In robot.toml, set {difference.line} to {difference.remedy}, unless {second.source} "
            "is the one that is wrong."
        )
    return Finding(
        code=difference.code,
        severity="note" if caveats else "fault",
        joints=difference.joints,
        value=difference.value,
        unit=difference.unit,
        evidence=f"{difference.evidence}.{''.join(caveats[:1])}",
        fix=fix,
    )


def _joint_order(first: ImportedConfig, second: ImportedConfig) -> Difference | None:
    a, b = first.joints, second.joints
    if not a or not b or a == b:
        return None
    places = [i for i in range(max(len(a), len(b))) if a[i : i + 1] != b[i : i + 1]]
    pairs = (f"{i} drives {_at(a, i)} against {_at(b, i)}" for i in places)
    return Difference(
        code="joint.order",
        evidence=f"{first.source} and {second.source} order the joints differently: action "
        + listing(pairs, 4),
        line="`joints` under [policy]",
        remedy=shown(b),
        fields=("joints",),
        joints=tuple(dict.fromkeys(j for side in (a, b) for i in places for j in side[i : i + 1])),
    )


def _table(config: ImportedConfig, key: str) -> ByJoint:
    return config.servo.get(key, {}) if key in ("kp", "kd") else getattr(config, key)


def _by_joint(key: str, first: ImportedConfig, second: ImportedConfig) -> Difference | None:
    a, b = _table(first, key), _table(second, key)
    joints = [j for j in a if j in b and not same_number(a[j], b[j], first, second)]
    fields = ("servo",) if key in ("kp", "kd") else (key,)
    if key == "action_offset":
        # An offset that merely follows home has been reported as home.
        joints = [j for j in joints if not (_is_home(first, j) and _is_home(second, j))]
    if not joints:
        return None
    code, name, unit, line = _TABLES[key]
    worst = max(joints, key=lambda joint: abs(a[joint] - b[joint]))
    values = listing((f"{joint} {a[joint]:g} against {b[joint]:g}" for joint in joints), 6)
    remedy = listing((f"{b[joint]:g} for {joint}" for joint in joints), len(joints))
    if len(joints) == len(a) and len({b[joint] for joint in joints}) == 1:
        remedy = f"{b[worst]:g}"
    is_ratio = unit != "rad" and b[worst] != 0
    return Difference(
        code=code,
        evidence=f"{first.source} and {second.source} differ in {name}: {values} {unit}".rstrip(),
        line=line,
        remedy=remedy,
        fields=fields,
        joints=tuple(joints),
        value=a[worst] / b[worst] if is_ratio else a[worst] - b[worst],
        unit="" if is_ratio else unit,
    )


def _is_home(config: ImportedConfig, joint: str) -> bool:
    home = config.home.get(joint)
    return home is not None and same_number(config.action_offset[joint], home, config, config)


def _rate(first: ImportedConfig, second: ImportedConfig) -> Difference | None:
    if not first.rate or not second.rate:
        return None
    # Files round the period; a rate that comes with metadata is a profile's, and exact.
    exact = [replace(side, decimals=None) for side in (first, second)]
    if same_number(1 / first.rate, 1 / second.rate, *exact):
        return None
    return Difference(
        code="timing.rate",
        evidence=f"{first.source} runs the policy at {first.rate:g} Hz, and {second.source} at "
        f"{second.rate:g} Hz",
        line="`rate` under [policy]",
        remedy=f"{second.rate:g}",
        fields=("rate",),
        value=first.rate,
        unit="Hz",
    )


def _at(joints: tuple[str, ...], index: int) -> str:
    return joints[index] if index < len(joints) else "nothing"
