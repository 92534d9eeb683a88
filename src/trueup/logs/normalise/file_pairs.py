"""Pairs of files with the same header, whose names say which has the commands."""

from collections import defaultdict
from dataclasses import replace

from trueup.logs.compression import plain_name
from trueup.logs.log import Log, quantity_of
from trueup.logs.names.vocabulary import side_of

_AS_COMMANDS = {"q": "target", "dq": "dtarget", "tau": "feedforward"}


def relabel_command_files(logs: list[Log], takes_torques: bool) -> list[Log]:
    """Relabel the angles of `run_desired.csv` beside `run_measured.csv` as targets, and so on."""
    runs: dict[object, dict[bool, list[Log]]] = defaultdict(lambda: defaultdict(list))
    for log in logs:
        if log.path and log.has_quantity("q") and not any(map(log.has_quantity, ("target", "a"))):
            is_commanded, words = side_of(plain_name(log.path).stem)
            runs[log.path.parent, words][is_commanded].append(log)
    changed = {}
    for sides in runs.values():
        if len(sides[True]) == len(sides[False]) == 1:
            (sent,), (read,) = sides[True], sides[False]
            by_torque = takes_torques and sent.has_quantity("tau")
            warning = (
                f"By its name, {sent.name} holds the commands of {read.name}: its "
                + ("torques" if by_torque else "angles are targets, and any torques feed-forward")
                + ". If it does not, give it another name."
            )
            sent_now = _kept(sent, {"tau": "tau"} if by_torque else _AS_COMMANDS)
            changed[sent] = replace(sent_now, warnings=(*sent.warnings, warning))
            if by_torque:
                kept = {x: c for x, c in read.channels.items() if quantity_of(x) != "tau"}
                changed[read] = replace(read, channels=kept)
    return [changed.get(log, log) for log in logs]


def _kept(log: Log, quantities: dict[str, str]) -> Log:
    """Relabel a log's angles, speeds and torques by `quantities`, and drop those not listed."""
    channels = {}
    for name, channel in log.channels.items():
        if (old := quantity_of(name)) in quantities:
            channels[name.replace(old, quantities[old], 1)] = channel
        elif old not in _AS_COMMANDS:
            channels[name] = channel
    assumed = frozenset(quantities.get(each, each) for each in log.assumed_si)
    return replace(log, channels=channels, assumed_si=assumed)
