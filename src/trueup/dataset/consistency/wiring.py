"""Which command moves which encoder, and which way."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment

from trueup.arrays import Bools, Floats, Ints
from trueup.dataset.consistency.discrepancy import Discrepancy
from trueup.dataset.trajectory import Trajectory
from trueup.errors import listing

_ROW_SECONDS, _LAGS = 0.02, 6
_LEAST_ROWS, _MOST_ROWS = 12, 5000
_BETTER = 0.55
"""The most of its error that a reading keeps beside the command that really drives it."""
_LEAST_ERROR = 0.01
"""rad. Smaller errors are all alike."""
_BACKWARDS = -0.6
_FIRST_SECONDS = 3.0
_LEAD = 0.05
"""In the correlation of a reading's next move with its distance from a command."""


@dataclass(frozen=True, eq=False)
class Wiring:
    """How each column of the readings stands to the commands."""

    commands: Floats
    """Targets, or else raw actions, (rows, joints)."""
    source: Ints
    """The command that each reading follows, (joints,)."""
    signs: Floats
    """-1 where a reading moves against that command, and otherwise 1, (joints,)."""
    is_decisive: bool
    """Whether the joints move differently enough for a mix-up to show."""

    @property
    def moved(self) -> Bools:
        """Which readings follow the command of another joint."""
        return np.asarray(self.source != np.arange(len(self.source)))

    def mixups(self, recording: Trajectory) -> str:
        """A clause on the readings that follow the command of another joint."""
        joints = recording.joints
        each = (
            f"{joints[index]} follows the command for {joints[self.source[index]]}"
            for index in np.flatnonzero(self.moved)
        )
        return f"reading of {listing(each, 3)}"


def find_wiring(recording: Trajectory) -> Wiring | None:
    """Pair each reading with the command that it follows. None if the log cannot show that."""
    q, drive = recording.q, recording.sent
    if drive is None and recording.robot is None:
        drive = recording.action
    if (
        q is None
        or drive is None
        or drive.shape != q.shape
        or (pairs := _paired(recording, q, drive)) is None
    ):
        return None
    likeness = _correlations(*pairs)
    errors = 1.1 - likeness.max(axis=0) if recording.sent is None else _distances(*pairs)
    encoders = np.arange(len(errors))
    # The small cost of a move keeps joints that were sent one and the same motion in place.
    source = linear_sum_assignment(np.log(errors) - np.log(_BETTER) * (1 - np.eye(len(errors))))[1]
    if (source != encoders).any():
        losers = errors[encoders, source] > errors.diagonal() / _BETTER
        source = _without_cycles(source, losers | _refuted(recording, source, 1))
    rivals = np.where(np.eye(len(errors))[source], np.inf, errors).min(axis=1)
    own = likeness[:, encoders, source]
    moves = np.minimum(pairs[0].std(axis=0), pairs[1][0].std(axis=0)[source]) > _LEAST_ERROR
    backwards = moves & (own.min(axis=0) < _BACKWARDS) & (own.max(axis=0) < _BACKWARDS / 2)
    backwards &= _mirrors(*pairs, source) | (recording.sent is None)
    if backwards.any():
        backwards &= ~_refuted(recording, source, -1)
    is_decisive = bool(np.mean(errors[encoders, source] < 0.9 * rivals) > 0.5)
    return Wiring(drive, source, np.where(backwards, -1.0, 1.0), is_decisive)


def crossed_wiring(recording: Trajectory) -> Iterator[Discrepancy]:
    """Readings that follow the command of another joint, or move against their own."""
    wiring = find_wiring(recording)
    if wiring is None:
        return
    diagnose = "If the log is as the robot had it, `trueup diagnose` says what to mend."
    if wiring.moved.any():
        yield Discrepancy(
            code="joint.order",
            evidence=f"the {wiring.mixups(recording)}",
            origin="either",
            settled=False,
            remedy="Name each column's joint under [log.rename] in robot.toml, or give the order "
            f"of actions as `joints` under [policy]. {diagnose}",
        )
    elif (backwards := wiring.signs < 0).any():
        yield Discrepancy(
            code="joint.sign",
            evidence=f"the reading of {listing(recording.names(backwards), 4)} moves against its "
            "command",
            origin="either",
            settled=False,
            remedy="Give the column that is reversed a factor of -1, and the other one of 1, under "
            f"[log.units] in robot.toml. {diagnose}",
        )


def _refuted(recording: Trajectory, source: Ints, sign: int) -> Bools:
    """Which readings would not move towards their command any more surely, if rewired so.

    A soft servo is far from its command, and a policy pulls against one that is limp or held, so
    neither distance nor direction settles it. A wrong wire is also wrong from the start.
    """
    q, sent, step = recording.q, recording.sent, recording.rows_in(_ROW_SECONDS)
    if q is None or sent is None:
        return np.zeros(len(source), dtype=bool)
    ahead = q[np.minimum(np.arange(len(q)) + step, len(q) - 1)] - q

    def lead(rows: slice) -> Floats:
        if (pairs := _paired(recording, np.hstack([q, ahead])[rows], sent[rows])) is None:
            return np.zeros(len(source))
        (angles, moves), drives = np.hsplit(pairs[0], 2), pairs[1]
        own, rewired = (
            _correlations(moves, x - angles).max(axis=0).diagonal()
            for x in (drives, sign * drives[..., source])
        )
        # One of a swapped pair is often driven into its stop, and then answers nothing.
        each = rewired - own
        return np.asarray((each + each[source]) / 2 if sign > 0 else each)

    at_first = lead(slice(recording.rows_in(_FIRST_SECONDS)))
    return np.asarray((lead(slice(None)) < _LEAD) | (at_first < -3 * _LEAD))


def _without_cycles(source: Ints, doubted: Bools) -> Ints:
    """Undo each cycle that holds a doubted reading: in a true mix-up, every one of them gains."""
    source = source.copy()
    for encoder in np.flatnonzero(doubted):
        while source[encoder] != encoder:
            source[encoder], encoder = encoder, source[encoder]
    return source


def likely_reversals(recording: Trajectory) -> list[int]:
    """Readings that do not clearly move with their own commands."""
    q, sent = recording.q, recording.sent
    if q is None or sent is None or (pairs := _paired(recording, q, sent)) is None:
        return []
    return np.flatnonzero(_correlations(*pairs).mean(axis=0).diagonal() < 0.1).tolist()


def likely_swaps(recording: Trajectory, most: int) -> list[tuple[int, int]]:
    """Pairs of readings that follow each other's commands about as well as their own."""
    q, sent = recording.q, recording.sent
    if q is None or sent is None or (pairs := _paired(recording, q, sent)) is None:
        return []
    errors = _distances(*pairs)
    shares = {
        (a, b): errors[a, b] * errors[b, a] / (errors[a, a] * errors[b, b])
        for a, b in combinations(range(len(errors)), 2)
    }
    return [pair for pair in sorted(shares, key=shares.__getitem__)[:most] if shares[pair] < 1.1]


def _paired(recording: Trajectory, q: Floats, drive: Floats) -> tuple[Floats, Floats] | None:
    """A sample of readings, (rows, joints), and the commands before them, (lags, rows, joints)."""
    lags = recording.rows_in(_ROW_SECONDS) * np.arange(_LAGS)
    rows = np.arange(lags[-1], len(q), len(q) // _MOST_ROWS + 1)
    return None if len(rows) < _LEAST_ROWS else (q[rows], drive[rows - lags[:, None]])


def _distances(q: Floats, drives: Floats) -> Floats:
    """The mean error at the best lag, by (encoder, command), rad."""
    each = [np.abs(drives - column[:, None]).mean(axis=1).min(axis=0) for column in q.T]
    return np.hypot(each, _LEAST_ERROR)


def _correlations(q: Floats, drives: Floats) -> Floats:
    """(lags, encoders, commands)."""
    a, b = (
        (x - x.mean(axis=-2, keepdims=True)) / (x.std(axis=-2, keepdims=True) + 1e-9)
        for x in (q, drives)
    )
    return np.asarray(a.T @ b / len(a))


def _mirrors(q: Floats, drives: Floats, source: np.ndarray) -> np.ndarray:
    """Which readings match their command far better when negated; a load alone cannot do that."""
    plain, negated = (
        _distances(sign * q, drives)[np.arange(len(source)), source] for sign in (1, -1)
    )
    return np.asarray(negated < _BETTER * plain)
