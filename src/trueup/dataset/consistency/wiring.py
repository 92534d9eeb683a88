"""Finding which command moves which encoder, and in which direction."""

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
_MIN_ROWS, _MAX_ROWS = 12, 5000
_ERROR_RATIO = 0.55
"""A rewiring is accepted only if it cuts a reading's error to this fraction."""
_MIN_ERROR = 0.01
"""The error below which all pairings count as equally good, in [rad]."""
_REVERSED_CORRELATION = -0.6
_FIRST_SECONDS = 3.0
_MIN_GAIN = 0.05
"""The least gain in the correlation of a reading's next move with its distance from a command."""


@dataclass(frozen=True, eq=False)
class Wiring:
    """The command that each column of the readings follows, and with which sign."""

    commands: Floats
    """The targets, or else the raw actions, of shape (rows, joints)."""
    source: Ints
    """The index of the command that each reading follows, of shape (joints,)."""
    signs: Floats
    """-1 where a reading moves against that command, and otherwise 1, of shape (joints,)."""

    @property
    def moved(self) -> Bools:
        """The mask of the readings that follow the command of another joint."""
        return np.asarray(self.source != np.arange(len(self.source)))

    def mixups(self, trajectory: Trajectory) -> str:
        """Describe in a clause the readings that follow the command of another joint."""
        joints = trajectory.joints
        each = (
            f"{joints[index]} follows the command for {joints[self.source[index]]}"
            for index in np.flatnonzero(self.moved)
        )
        return f"reading of {listing(each, 3)}"


def find_wiring(trajectory: Trajectory) -> Wiring | None:
    """Pair each reading with the command that it follows, or return None if that is unclear."""
    q, drive = trajectory.q, trajectory.sent
    if drive is None and trajectory.robot is None:
        drive = trajectory.action
    if q is None or drive is None or drive.shape != q.shape:
        return None
    if (pairs := _paired(trajectory, q[: _commanded_rows(trajectory, drive)], drive)) is None:
        return None
    correlations = _correlations(*pairs)
    errors = 1.1 - correlations.max(axis=0) if trajectory.sent is None else _distances(*pairs)
    encoders = np.arange(len(errors))
    # The small cost of a move keeps joints that were sent one and the same motion in place.
    source = linear_sum_assignment(
        np.log(errors) - np.log(_ERROR_RATIO) * (1 - np.eye(len(errors)))
    )[1]
    if (source != encoders).any():
        worse = errors[encoders, source] > errors.diagonal() / _ERROR_RATIO
        source = _without_cycles(source, worse | _refuted(trajectory, source, 1))
    own = correlations[:, encoders, source]
    moves = np.minimum(pairs[0].std(axis=0), pairs[1][0].std(axis=0)[source]) > _MIN_ERROR
    backwards = (
        moves
        & (own.min(axis=0) < _REVERSED_CORRELATION)
        & (own.max(axis=0) < _REVERSED_CORRELATION / 2)
    )
    backwards &= _mirrors(*pairs, source) | (trajectory.sent is None)
    if backwards.any():
        backwards &= ~_refuted(trajectory, source, -1)
    return Wiring(drive, source, np.where(backwards, -1.0, 1.0))


def crossed_wiring(trajectory: Trajectory) -> Iterator[Discrepancy]:
    """Find readings that follow the command of another joint, or move against their own."""
    wiring = find_wiring(trajectory)
    if wiring is None:
        return
    diagnose = "If the robot itself is wired this way, `trueup diagnose` says what to fix."
    if wiring.moved.any():
        yield Discrepancy(
            code="joint.order",
            evidence=f"the {wiring.mixups(trajectory)}",
            origin="either",
            settled=False,
            remedy="Name each column's joint under [log.rename] in robot.toml, or give the order "
            f"of actions as `joints` under [policy]. {diagnose}",
        )
    elif (backwards := wiring.signs < 0).any():
        yield Discrepancy(
            code="joint.sign",
            evidence=f"the reading of {listing(trajectory.names(backwards), 4)} moves against its "
            "command",
            origin="either",
            settled=False,
            remedy="Give the column that is reversed a factor of -1, and the other one of 1, under "
            f"[log.units] in robot.toml. {diagnose}",
        )


def _commanded_rows(trajectory: Trajectory, drive: Floats) -> int:
    """Count the rows until the commands stop for good, as they do when a guard cuts the torque."""
    changes = np.flatnonzero(np.diff(drive, axis=0).any(axis=1))
    return int(changes.max(initial=0)) + _LAGS * trajectory.rows_in(_ROW_SECONDS)


def _refuted(trajectory: Trajectory, source: Ints, sign: int) -> Bools:
    """Mask the readings that would move towards their command no more reliably after rewiring.

    A soft servo is far from its command, and a policy pulls against one that is limp or held, so
    neither distance nor direction is proof. A wrong wire is also wrong from the start.
    """
    q, sent, step = trajectory.q, trajectory.sent, trajectory.rows_in(_ROW_SECONDS)
    if q is None or sent is None:
        return np.zeros(len(source), dtype=bool)
    ahead = q[np.minimum(np.arange(len(q)) + step, len(q) - 1)] - q

    def gain(rows: slice) -> Floats:
        if (pairs := _paired(trajectory, np.hstack([q, ahead])[rows], sent[rows])) is None:
            return np.zeros(len(source))
        (angles, moves), drives = np.hsplit(pairs[0], 2), pairs[1]
        own, rewired = (
            _correlations(moves, x - angles).max(axis=0).diagonal()
            for x in (drives, sign * drives[..., source])
        )
        # One of a swapped pair is often driven into its stop, and then does not respond.
        each = rewired - own
        return np.asarray((each + each[source]) / 2 if sign > 0 else each)

    at_first = gain(slice(trajectory.rows_in(_FIRST_SECONDS)))
    return np.asarray((gain(slice(None)) < _MIN_GAIN) | (at_first < -3 * _MIN_GAIN))


def _without_cycles(source: Ints, rejected: Bools) -> Ints:
    """Undo each cycle that holds a rejected reading, since in a true mix-up all of them gain."""
    source = source.copy()
    for encoder in np.flatnonzero(rejected):
        while source[encoder] != encoder:
            source[encoder], encoder = encoder, source[encoder]
    return source


def likely_reversals(trajectory: Trajectory) -> list[int]:
    """List the readings that do not clearly move with their own commands."""
    q, sent = trajectory.q, trajectory.sent
    if q is None or sent is None or (pairs := _paired(trajectory, q, sent)) is None:
        return []
    return np.flatnonzero(_correlations(*pairs).mean(axis=0).diagonal() < 0.1).tolist()


def likely_swaps(trajectory: Trajectory, most: int) -> list[tuple[int, int]]:
    """List pairs of readings that follow each other's commands about as well as their own."""
    q, sent = trajectory.q, trajectory.sent
    if q is None or sent is None or (pairs := _paired(trajectory, q, sent)) is None:
        return []
    errors = _distances(*pairs)
    ratios = {
        (a, b): errors[a, b] * errors[b, a] / (errors[a, a] * errors[b, b])
        for a, b in combinations(range(len(errors)), 2)
    }
    return [pair for pair in sorted(ratios, key=ratios.__getitem__)[:most] if ratios[pair] < 1.1]


def _paired(trajectory: Trajectory, q: Floats, drive: Floats) -> tuple[Floats, Floats] | None:
    """Sample the readings (rows, joints), and the commands before them (lags, rows, joints)."""
    lags = trajectory.rows_in(_ROW_SECONDS) * np.arange(_LAGS)
    rows = np.arange(lags[-1], len(q), len(q) // _MAX_ROWS + 1)
    return None if len(rows) < _MIN_ROWS else (q[rows], drive[rows - lags[:, None]])


def _distances(q: Floats, drives: Floats) -> Floats:
    """Compute the mean error at the best lag in [rad], of shape (encoders, commands)."""
    each = [np.abs(drives - column[:, None]).mean(axis=1).min(axis=0) for column in q.T]
    return np.hypot(each, _MIN_ERROR)


def _correlations(q: Floats, drives: Floats) -> Floats:
    """Correlate readings with commands, giving shape (lags, encoders, commands)."""
    a, b = (
        (x - x.mean(axis=-2, keepdims=True)) / (x.std(axis=-2, keepdims=True) + 1e-9)
        for x in (q, drives)
    )
    return np.asarray(a.T @ b / len(a))


def _mirrors(q: Floats, drives: Floats, source: np.ndarray) -> np.ndarray:
    """Mask the readings that match their command far better when negated, which no load causes."""
    plain, negated = (
        _distances(sign * q, drives)[np.arange(len(source)), source] for sign in (1, -1)
    )
    return np.asarray(negated < _ERROR_RATIO * plain)
