"""Proposing observation terms for a network that comes with no metadata and no config."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from trueup.arrays import Floats
from trueup.policy.importers.imported_config import ImportedConfig
from trueup.policy.importers.observations import UNKNOWN_TERM_ADVICE, term_width
from trueup.policy.runtimes.onnx_policy import Policy
from trueup.robot.config.policy_config import TermConfig

USUAL_TERMS = (
    "base_lin_vel",
    "base_ang_vel",
    "projected_gravity",
    "command",
    "joint_pos",
    "joint_vel",
    "actions",
)
_MAX_HISTORY = 50
_RATE = 50.0
_ACTION_SCALE = 0.25


def propose(policy: Policy, joints: Sequence[str], home: Floats, floating: bool) -> ImportedConfig:
    """Guess a contract whose terms fill the network's input exactly.

    Args:
        policy: The network. The statistics of its normaliser, if it has one, order the terms.
        joints: The joints that it drives.
        home: The rest angles in [rad], of shape (joints,).
        floating: Whether the robot may have a floating base, and so an IMU.
    """
    kinds, history, spare = _terms_that_fit(policy.inputs, policy.outputs, floating)
    guesses = {
        "rate": "nothing states the rate; most policies run at 50 Hz",
        "action_scale": "nothing states it; 0.25, 0.5 and 1 are common, and this is the smallest",
        "observations": f"these terms fill the {policy.inputs} inputs, in a common order. The "
        "network has no normaliser to check them by, and scales are unknown",
    }
    statistics = policy.normaliser
    if statistics is not None and kinds:
        inputs_by_term = _InputStatistics(*statistics, policy.outputs, history, home)
        kinds = min(permutations(kinds), key=inputs_by_term.negative_log_likelihood)
        guesses["observations"] = (
            f"these terms fill the {policy.inputs} inputs, in the order that best suits the "
            "means and deviations in the network's normaliser"
        )
        for index, (kind, (mean, deviation)) in enumerate(
            zip(kinds, inputs_by_term.of(kinds), strict=True)
        ):
            means = ", ".join(
                f"{each:z.2f}" for each in (mean if len(mean) <= 3 else [mean.mean()])
            )
            guesses[f"observations.{index}"] = f"mean {means}; deviation {deviation.mean():.2f}"
            if kind == "joint_pos" and inputs_by_term.is_absolute(mean):
                kinds = (*kinds[:index], "joint_pos_absolute", *kinds[index + 1 :])
    frames = history if history > 1 else None
    terms = [TermConfig(term=kind, history=frames) for kind in kinds]
    if spare:
        guesses[f"observations.{len(terms)}"] = (
            f"no usual term fits these inputs; {UNKNOWN_TERM_ADVICE}"
        )
        terms.append(TermConfig(term="constant", name="unknown", size=spare))
    if policy.is_of_rl_games:
        guesses["action_clip"] = (
            "the outputs are named as rl_games exports them, which by default clips actions to "
            "this range outside the network. See `clip_actions` in its config"
        )
    return ImportedConfig(
        source=f"the shape of {policy.path.name}",
        rate=_RATE,
        observations=tuple(terms),
        action_clip=(-1.0, 1.0) if policy.is_of_rl_games else None,
        action_scale=dict.fromkeys(joints, _ACTION_SCALE),
        guesses=guesses,
    )


def _width(kind: str, joints: int) -> int:
    return term_width(TermConfig(term=kind), joints)


def _terms_that_fit(inputs: int, joints: int, floating: bool) -> tuple[tuple[str, ...], int, int]:
    """Return the terms, the length of their history, and how many inputs are left over."""
    of_joints = ("joint_pos", "joint_vel", "actions")
    sets = [USUAL_TERMS, USUAL_TERMS[1:], (*USUAL_TERMS[1:3], *of_joints)] if floating else []
    sets += [of_joints, of_joints[:2], of_joints[:1]]
    widths = {kinds: sum(_width(kind, joints) for kind in kinds) for kinds in sets}
    for history in range(1, _MAX_HISTORY + 1):
        for kinds, width in widths.items():
            # Many widths are a multiple of a short frame by chance.
            if width * history == inputs and (history == 1 or kinds in sets[: 1 + 2 * floating]):
                return kinds, history, 0
    kinds = next((kinds for kinds, width in widths.items() if width < inputs), ())
    return kinds, 1, inputs - widths.get(kinds, 0)


class _InputStatistics:
    """The normaliser's statistics, split among the terms of a candidate order."""

    def __init__(
        self, mean: Floats, deviation: Floats, joints: int, history: int, home: Floats
    ) -> None:
        self._mean, self._deviation, self._home = mean, deviation, home
        self._history = history
        self._widths = {kind: _width(kind, joints) for kind in USUAL_TERMS}
        self._costs: dict[tuple[str, int], float] = {}

    def of(self, kinds: Sequence[str]) -> list[tuple[Floats, Floats]]:
        return [self._at(kind, start) for kind, start in self._starts(kinds)]

    def is_absolute(self, mean: Floats) -> bool:
        if len(mean) != len(self._home):
            return False
        return bool(np.abs(mean - self._home).mean() < 0.5 * np.abs(mean).mean())

    def negative_log_likelihood(self, kinds: Sequence[str]) -> float:
        """Score an order, with a penalty that lets the more usual one win a tie."""
        for key in self._starts(kinds):
            if key not in self._costs:
                self._costs[key] = self._term_cost(key[0], *self._at(*key))
        ranks = [USUAL_TERMS.index(kind) for kind in kinds if kind != "command"]
        unusual = sum(a > b for i, a in enumerate(ranks) for b in ranks[i + 1 :])
        early = "command" in kinds and kinds.index("command") < kinds.index("projected_gravity")
        return sum(self._costs[key] for key in self._starts(kinds)) + 1.5 * (unusual + early)

    def _starts(self, kinds: Sequence[str]) -> list[tuple[str, int]]:
        starts, start = [], 0
        for kind in kinds:
            starts.append((kind, start))
            start += self._widths[kind] * self._history
        return starts

    def _at(self, kind: str, start: int) -> tuple[Floats, Floats]:
        frame = slice(start, start + self._widths[kind])
        return self._mean[frame], self._deviation[frame]

    def _term_cost(self, kind: str, mean: Floats, deviation: Floats) -> float:
        if kind == "projected_gravity":
            return 50 * float(np.abs(mean - [0, 0, -1]).sum())
        typical = {"joint_pos": 0.15, "joint_vel": 3.0, "base_ang_vel": 1.0}.get(kind, 0.5)
        logs = np.log(deviation / typical)
        # The values of one term are alike, even where a scale has moved them all.
        return float(np.sum((logs - logs.mean()) ** 2) + 0.3 * np.sum(logs**2))
