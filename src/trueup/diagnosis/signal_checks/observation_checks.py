"""Run the policy again on the log. If it acts otherwise, find the inputs that it really got."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar

from trueup.arrays import Floats, Ints
from trueup.dataset.policy_inputs import logged_observations, missing_columns
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.check_output import CheckOutput, excerpt, overview
from trueup.diagnosis.static_checks.contract_corrections import rewirings
from trueup.errors import TrueupError, listing
from trueup.policy.contract import Contract, Term
from trueup.sim.fault_injection import FaultInjection

_MOST_TICKS, _PROBED_TICKS, _LEAST_TICKS = 3000, 96, 5
_AGREES = 0.08
"""The most error, as a share of the actions' size, that rounding and filters leave."""
_CURED = 0.35
_FACTORS = (-1, 0, 0.0175, 0.05, 0.1, 0.25, 0.5, 0.75, 1.5, 2, 4, 10, 20, 57.3)
_FAR, _FAR_SHARE = 5.0, 0.1
_CODES = ("observation.layout", "observation.scale", "observation.mismatch")


@dataclass(frozen=True, eq=False)
class _Guess:
    """How the robot's observations differ from those of the contract."""

    code: str
    what: str
    fix: str
    on_observations: Callable[[Floats], Floats]
    term: Term | None = None
    factor: float | None = None


def check_observations(case: CheckOutput, recording: Trajectory, contract: Contract) -> None:
    """The recording must be as the robot logged it, since that is what the policy saw."""
    try:
        if (ticks := _ticks(recording, contract)) is None:
            return
        lacking = missing_columns(contract, ticks)
        observations, shown = logged_observations(contract, ticks)
    except TrueupError:
        return
    _check_range(case, contract, ticks, observations, shown)
    if lacking:
        needs = f"the policy's inputs: {'; '.join(dict.fromkeys(lacking.values()))}"
        case.needs |= dict.fromkeys(_CODES, needs)
        return
    if (rerun := _rerun(contract, ticks, observations)) is None:
        return
    actions = contract.actions.clipped(ticks.signals["action"])
    error = rerun.errors([lambda x: x])[0]
    if error < _AGREES:
        case.cover(*_CODES)
        return
    guesses = [*_layouts(contract), *(_scaled(t, x) for t in contract.terms for x in _FACTORS)]
    errors = rerun.errors([guess.on_observations for guess in guesses])
    best = _refined(rerun, guesses[int(errors.argmin())])
    left = rerun.errors([best.on_observations])[0]
    joint = int(actions.std(axis=0).argmax())
    lines = {
        "logged action": actions[rerun.rows, joint],
        "run again": rerun.actions([lambda x: x])[0, :, joint],
    }
    differs = (
        f"Run again on the log, the policy's actions differ from the logged ones by {error:.0%}."
    )
    if left < _CURED * error:
        case.cover(*_CODES)
        lines["with that mistake"] = rerun.actions([best.on_observations])[0, :, joint]
        plot = overview(ticks.t[rerun.rows], lines, contract.joints[joint])
        evidence = f"{differs} With {best.what}, that falls to {left:.0%}."
        case.report(
            best.code,
            evidence,
            best.fix,
            plot,
            value=best.factor,
            flaws=FaultInjection(on_observations=best.on_observations),
        )
        return
    case.report(
        "observation.mismatch",
        f"{differs} No one change of scale or layout accounts for that.",
        "Check that the robot ran this very file, and that it filters no input. Logging obs0, ..."
        " settles it.",
        overview(ticks.t[rerun.rows], lines, contract.joints[joint]),
        fault=error > 3 * _AGREES,
        value=error,
    )


def rerun_error(recording: Trajectory, contract: Contract) -> float:
    """How far the policy, run again on the readings, is from the logged actions, as their share.

    It is infinite if the log lacks some of what the policy reads.
    """
    try:
        ticks = _ticks(recording, contract)
        if ticks is None or ticks.observation is not None:
            return np.inf
        observations, shown = logged_observations(contract, ticks)
    except TrueupError:
        return np.inf
    rerun = _rerun(contract, ticks, observations) if shown.all() else None
    return np.inf if rerun is None else float(rerun.errors([lambda x: x])[0])


def _rerun(contract: Contract, ticks: Trajectory, observations: Floats) -> "_Rerun | None":
    actions = contract.actions.clipped(ticks.signals["action"])
    ran = np.flatnonzero(np.diff(actions, axis=0, prepend=0).any(axis=1))
    return _Rerun(contract, observations, actions, ran) if len(ran) >= _LEAST_TICKS else None


def _ticks(recording: Trajectory, contract: Contract) -> Trajectory | None:
    """The rows on which the policy ran. Rows that come faster than that repeat its action."""
    if recording.action is None or recording.q is None:
        return None
    rows: Ints = np.arange(len(recording.t))
    changed = np.flatnonzero(np.diff(recording.action, axis=0, prepend=0).any(axis=1))
    if len(changed) and (recording.period * contract.rate < 0.75 or _has_memory(contract)):
        rows = changed
    rows = rows[:_MOST_TICKS]
    touch = [f"touch{index}" for index in range(len(contract.robot.config.touch))]
    ticks = replace(recording, touch=recording.columns(touch) if touch else None).select(rows)
    logged = recording.columns([f"obs{index}" for index in range(contract.inputs)])
    if logged is not None and missing_columns(contract, ticks):
        return replace(ticks, observation=logged[rows])
    return ticks


def _has_memory(contract: Contract) -> bool:
    """Whether it matters on which tick the policy started."""
    timed = any(len(term.inputs) > 1 or term.config.term == "gait_phase" for term in contract.terms)
    return timed or contract.policy.recurrent


class _Rerun:
    """The policy on a sample of ticks, under many guesses in one batch."""

    def __init__(
        self, contract: Contract, observations: Floats, actions: Floats, ran: Ints
    ) -> None:
        self._contract = contract
        sample = np.unique(np.linspace(0, len(ran) - 1, _PROBED_TICKS).astype(int))
        self.rows = ran[: 2 * _PROBED_TICKS] if contract.policy.recurrent else ran[sample]
        self._observations, self._actions = observations[self.rows], actions[self.rows]

    def actions(self, tampers: list[Callable[[Floats], Floats]]) -> Floats:
        """(guesses, ticks, outputs)."""
        policy, fed = self._contract.policy, np.stack([f(self._observations) for f in tampers])
        if policy.recurrent:
            memory, steps = policy.initial_state(len(fed)), []
            for tick in range(fed.shape[1]):
                action, memory = policy(fed[:, tick], memory, tick)
                steps.append(action)
            outputs = np.stack(steps, axis=1)
        else:
            outputs = policy(fed.reshape(-1, fed.shape[2]), {}, np.tile(self.rows, len(fed)))[0]
        return self._contract.actions.clipped(outputs.reshape(*fed.shape[:2], -1))

    def errors(self, tampers: list[Callable[[Floats], Floats]]) -> Floats:
        """Relative to the size of the logged actions. A few odd ticks do not count."""
        sizes = np.linalg.norm(self.actions(tampers) - self._actions, axis=2)
        kept = np.sort(np.nan_to_num(sizes, nan=1e9), axis=1)[
            :, : max(int(0.85 * len(self.rows)), 1)
        ]
        return np.asarray(kept.mean(axis=1) / np.linalg.norm(self._actions, axis=1).mean())


def _scaled(term: Term, factor: float) -> _Guess:
    def on_observations(observations: Floats) -> Floats:
        changed = observations.copy()
        changed[:, term.inputs] *= factor
        return changed

    trained = float(np.mean(term.config.scale))
    fix = (
        f"On the robot, scale {term.name} by {trained:g}, as in training; it acts like"
        f" {factor * trained:.3g}."
    )
    return _Guess(
        "observation.scale",
        f"{term.name} at {factor:.3g} times its scale",
        fix,
        on_observations,
        term,
        factor,
    )


def _refined(rerun: _Rerun, guess: _Guess) -> _Guess:
    term, factor = guess.term, guess.factor
    if term is None or not factor:
        return guess
    found = minimize_scalar(
        lambda x: rerun.errors([_scaled(term, factor * x).on_observations])[0],
        bounds=(0.5, 2),
        options={"xatol": 1e-3},
    )
    return _scaled(term, float(f"{factor * found.x:.3g}"))


def _layouts(contract: Contract) -> Iterator[_Guess]:
    """The same values in other places."""
    for rewiring, other in rewirings(contract).items():
        if rewiring.code not in ("observation.layout", "joint.order") or rewiring.home is not None:
            continue
        source = np.arange(contract.inputs)
        for term in other.terms:
            same = next(each for each in contract.terms if each.config is term.config)
            within = np.arange(term.inputs.shape[1])
            if term.kind.width == "joints":
                within = np.array([same.joints.tolist().index(joint) for joint in term.joints])
            source[term.inputs] = same.inputs[:, within]
        fix = (
            "On the robot, lay the observations out as `policy.observations` and `policy.joints`"
            " have them."
        )
        what = rewiring.change.replace("the policy's joints", "the observed joints")
        yield _Guess("observation.layout", what, fix, _reordered(source))


def _reordered(source: Ints) -> Callable[[Floats], Floats]:
    return lambda observations: observations[:, source]


def _check_range(
    case: CheckOutput,
    contract: Contract,
    ticks: Trajectory,
    observations: Floats,
    shown: np.ndarray,
) -> None:
    if contract.policy.normaliser is None:
        return
    mean, deviation = contract.policy.normaliser
    if shown.all():
        case.cover("observation.range")
    scores = np.abs(observations - mean) / deviation * shown
    shares = {
        term: float((scores[:, term.inputs.ravel()].max(axis=1) > _FAR).mean())
        for term in contract.terms
    }
    far = sorted(
        (term for term in shares if shares[term] > _FAR_SHARE), key=shares.__getitem__, reverse=True
    )
    if not far:
        return
    column = far[0].inputs.ravel()[scores[:, far[0].inputs.ravel()].mean(axis=0).argmax()]
    lines = {far[0].name: observations[:, column]}
    lines |= {
        f"trained, {side:+g} sd": 0 * ticks.t + mean[column] + side * deviation[column]
        for side in (-3, 3)
    }
    case.report(
        "observation.range",
        f"{listing((term.name for term in far), 4)}: over {_FAR:g} standard deviations from what "
        f"training saw, in up to {shares[far[0]]:.0%} of ticks.",
        "Keep commands inside the trained ranges, and check those inputs' units and zeros.",
        excerpt(ticks.t, lines, "", ticks.t[scores[:, column].argmax()], 10),
        fault=False,
        value=shares[far[0]],
    )
