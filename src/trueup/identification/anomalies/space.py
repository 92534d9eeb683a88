"""The variables of the joint fit, with their healthy priors and their possible anomalies."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData
from trueup.faults import FAULTS
from trueup.identification.anomalies import spreads
from trueup.identification.anomalies.spreads import Anomaly, Spread
from trueup.identification.anomalies.values import ACTION_SCALE, FADING, ValueMapping, servo_names
from trueup.identification.problem.variables import type_key
from trueup.optim.least_squares import Solution
from trueup.optim.variables import PriorTerm, Variable
from trueup.robot.mass import body_masses, total_mass
from trueup.robot.nominal import joint_sizes
from trueup.robot.robot import Robot
from trueup.sim.rollout import standing_height

_Codes = tuple[str | None, str | None, str | None]
_LINEAR = 100.0
"""A coordinate is linear over any plausible change if its scale is this many healthy spreads."""
_ODDS = 0.35
"""The prior odds of each kind of anomaly."""
_PROBED_BACKLASH, _PROBED_LIMITS = 0.05, (0.5, 1.1)
_HEAVY = 0.15
"""The fraction of the robot's mass from which a body may carry a payload."""


@dataclass
class AnomalySpace:
    """The variables of a robot's joint fit, with their priors and their possible anomalies.

    Args:
        robot: The model. Its pinned parameters get no variable, except for the delay.
        segments: The data, to which limits are scaled.
        scale_is_open: Whether the commands come from actions, at a scale that nothing confirms.
    """

    robot: Robot
    segments: Sequence[ReplayData]
    scale_is_open: bool
    variables: list[Variable] = field(default_factory=list, init=False)
    anomalies: list[Anomaly] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self.values = ValueMapping(self.robot, self.segments)
        self._stated = {name for segment in self.segments for name in segment.conditions}
        self._add_servos()
        self._add_thresholds()
        if self.robot.floating:
            self._add_base()
        else:
            self._add_links()
        if self.scale_is_open:
            self._add_alone("action.scale", [ACTION_SCALE], spreads.ACTION_SCALE)
        self._add_alone("servo.thermal", [FADING], spreads.FADING, low=0.0)

    @cached_property
    def probed(self) -> dict[Variable, Anomaly]:
        """The variables that are left out of a simulation until their anomaly is selected."""
        by_terms = {anomaly.terms: anomaly for anomaly in self.anomalies if anomaly.probes}
        return {v: by_terms[v.prior] for v in self.variables if v.prior in by_terms}

    def active(self, values: Mapping[str, float]) -> list[Variable]:
        """Return the variables that are simulated with these values."""
        return [v for v in self.variables if v not in self.probed or v.names[0] in values]

    def loadings(self, anomaly: Anomaly) -> Floats:
        """Mark the variables that each component moves, of shape (components, variables)."""
        return np.array([[x in v.prior for v in self.variables] for x in anomaly.terms], float)

    def widen(self, values: Mapping[str, float]) -> None:
        """Widen each anomaly to the size that it has at these values, as a heavy tail would."""
        moves = Solution((), values).extended(self.variables).point
        moves -= [variable.prior_mean for variable in self.variables]
        for at, anomaly in enumerate(self.anomalies):
            if anomaly.code and not anomaly.joints:
                loadings = self.loadings(anomaly)
                size = np.abs(loadings @ moves / loadings.sum(axis=1)).max()
                self.anomalies[at] = replace(anomaly, std=max(anomaly.std, float(size)))

    def odds(self, anomaly: Anomaly) -> float:
        """Return an anomaly's prior odds. Those on single joints share the odds of their kind."""
        rivals = sum(
            (x.code, len(x.joints)) == (anomaly.code, len(anomaly.joints)) for x in self.anomalies
        )
        return _ODDS / rivals if anomaly.code else _ODDS

    def _add_servos(self) -> None:
        robot, joints = self.robot, self.robot.joints
        torques, inertias, _ = joint_sizes(robot.model.compiled, joints)
        fixed = robot.pinned | self._stated
        gain = (
            "kp"
            if robot.law == "pd" and fixed.isdisjoint(servo_names(joints, "kp"))
            else "strength"
        )
        is_set = any(
            robot.pinned.intersection(servo_names(joints, x)) for x in ("kp", "firmware_kp")
        )
        codes: _Codes = (None if is_set else "servo.gain", "servo.gain", "servo.weak")
        self._add_each(servo_names(joints, gain), spreads.GAIN, codes)
        if robot.law == "dc_motor":
            own = servo_names(joints, "firmware_kp")
            self._add_each(own, spreads.FIRMWARE_GAIN, ("servo.gain", None, None))
        dampings = [
            kd if robot.law == "pd" and kd not in fixed and robot[kd] > robot[plain] else plain
            for plain, kd in zip(
                servo_names(joints, "damping"), servo_names(joints, "kd"), strict=True
            )
        ]
        # A change is judged against all the damping that a joint has, and against its loads.
        others = np.where(np.char.endswith(dampings, "kd"), 0.0, robot.servo_damping())
        scales = np.maximum(others, 0.05 * torques)
        self._add_each(dampings, spreads.DAMPING, ("servo.damping", None, None), scales)
        codes = ("servo.friction", None, "servo.friction")
        self._add_each(servo_names(joints, "friction"), spreads.FRICTION, codes, 0.1 * torques)
        codes = ("body.inertia", None, None)
        self._add_each(servo_names(joints, "armature"), spreads.ARMATURE, codes, 0.1 * inertias)
        delays = servo_names(joints, "delay")
        self._add_each(delays, _delay_spread(robot, delays), ("timing.latency", None, None))
        self._add_each(
            servo_names(joints, "offset"), spreads.OFFSET, (None, None, "joint.offset"), 1.0
        )

    def _add_thresholds(self) -> None:
        robot = self.robot
        blind = robot.law != "torque" and robot.config.servo.encoder == "output"
        for joint in (x for x in robot.joints if f"servo.{x}.backlash" not in robot.pinned):
            for quantity in ("backlash", "blind_backlash")[: 1 + blind]:
                name, probes = f"servo.{joint}.{quantity}", (_PROBED_BACKLASH,)
                self._add_alone(
                    "servo.backlash", [name], spreads.BACKLASH, (joint,), probes, low=0.0
                )
        for quantity in self.values.limits:
            if robot.pinned.isdisjoint(servo_names(robot.joints, quantity)):
                self._add_alone(
                    "servo.saturation", [quantity], spreads.LIMIT, (), _PROBED_LIMITS, 0.0
                )
        if robot.law == "dc_motor":
            size = float(robot.servo_values("resistance").mean()) / len(robot.joints)
            spread = spreads.SUPPLY.scaled(size)
            self._add_alone("supply.sag", ["supply.resistance"], spread, unit=1 / size)

    def _add_base(self) -> None:
        robot, model = self.robot, self.robot.model.compiled
        masses, total = body_masses(robot), total_mass(robot)
        bodies = {body: f"body.{model.body(body).name}" for body in masses}
        heavy = [b for b, x in masses.items() if x > _HEAVY * total and b != robot.root_body]
        for name in ("payload", *(bodies[body] for body in heavy)):
            if name != "payload" or f"{bodies[robot.root_body]}.mass" not in robot.pinned:
                spread = spreads.PAYLOAD.scaled(total)
                self._add_alone("body.mass", [f"{name}.mass"], spread, unit=1 / total)
        light = [f"{bodies[b]}.mass" for b in masses if b not in (*heavy, robot.root_body)]
        self._add(light, [PriorTerm("links", spreads.LINK_MASS)])
        main = max(masses, key=masses.__getitem__)
        length = max(standing_height(robot), 0.02) * total / masses[main]
        centre = [f"{bodies[main]}.com_{axis}" for axis in "xyz"]
        self._add_alone("body.com", centre, spreads.CENTRE.scaled(length), unit=1 / length)
        inertia = spreads.INERTIA
        self._add_alone("body.inertia", [f"{bodies[main]}.inertia"], inertia, logarithmic=True)
        self._add_alone(
            "imu.tilt",
            [f"imu.tilt_{axis}" for axis in "xyz"],
            spreads.TILT,
            weights=spreads.TILT_WEIGHTS,
        )
        self._add_alone(None, ["imu.delay"], spreads.DELAY, logarithmic=True)
        self._add_alone(None, ["ground.softness"], spreads.GROUND, logarithmic=True)
        self._add_alone("ground.friction", ["ground.friction"], spreads.GROUND, logarithmic=True)

    def _add_links(self) -> None:
        robot, model = self.robot, self.robot.model.compiled
        bodies = [model.body(model.joint(joint).bodyid[0]) for joint in robot.joints]
        moving = sum({body.id: float(body.mass[0]) for body in bodies}.values())
        length = joint_sizes(model, robot.joints)[2]
        limb = max(float(model.body_subtreemass[body.id]) for body in bodies)
        for joint, body in zip(robot.joints, bodies, strict=True):
            name = f"body.{body.name}.mass"
            if name in robot.parameters and all(name not in v.names for v in self.variables):
                spread = Spread(
                    2 * spreads.LINK_MASS * robot[name], anomaly=spreads.PAYLOAD.anomaly * limb
                )
                carried = float(model.body_subtreemass[body.id])
                self._add_alone("body.mass", [name], spread, (joint,), unit=0.3 / carried)
                if robot[name] > _HEAVY * moving:
                    centre = [f"body.{body.name}.com_{axis}" for axis in "xyz"]
                    spread = spreads.CENTRE.scaled(length * carried / robot[name])
                    self._add_alone(
                        "body.com", centre, spread, (joint,), unit=robot[name] / carried / length
                    )
        self._add_alone(None, ["base.tilt_x", "base.tilt_y"], spreads.TILT)

    def _add_each(
        self,
        names: Sequence[str],
        spread: Spread,
        codes: _Codes,
        scales: Floats | float | None = None,
    ) -> None:
        """Add a quantity of every servo, with the codes of its shared, role and own anomalies."""
        robot, key, before = self.robot, names[0], len(self.variables)
        sizes = [robot.parameters[n].scale for n in names] if scales is None else scales
        scale_of = dict(zip(names, np.broadcast_to(sizes, len(names)).tolist(), strict=True))
        name_of, roles = dict(zip(robot.joints, names, strict=True)), _roles(robot)
        if key.endswith((".armature", ".friction")) and not any(robot[name] for name in names):
            spread = replace(spread, role=spreads.UNSTATED)
        shared = [PriorTerm(key, spread.shared)] * (spread.shared > 0)
        by_role: list[Anomaly] = []
        by_joint: list[Anomaly] = []
        anomaly = partial(Anomaly, std=spread.anomaly, least=spread.least)
        for joints in roles if spread.role or spread.own else [robot.joints]:
            is_apart = spread.role and len(roles) > 1 and (len(joints) > 1 or not spread.own)
            role = (PriorTerm((key, joints), spread.role),) if is_apart else ()
            count = len(self.variables)
            if not spread.own or (len(names) == 1 and shared):
                self._add([name_of[joint] for joint in joints], [*shared, *role], scale_of)
            else:
                for joint in joints:
                    own = PriorTerm(name_of[joint] + ".own", spread.own)
                    if self._add([name_of[joint]], [*shared, *role, own], scale_of):
                        by_joint.append(anomaly(code=codes[2], terms=(own,), joints=(joint,)))
            if role and len(self.variables) > count:
                by_role.append(anomaly(code=codes[1], terms=role, joints=joints))
        if shared and len(self.variables) > before:
            self.anomalies.append(anomaly(code=codes[0], terms=tuple(shared)))
        for parts in (by_role, by_joint):
            self.anomalies += [each for each in parts if each.code]
            if len(parts) > 1:
                # Where every part is somewhat off, the model is poor, and no part is to blame.
                terms = tuple(each.terms[0] for each in parts)
                self.anomalies.append(Anomaly(code=None, terms=terms, std=spread.poor_model))

    def _add_alone(
        self,
        code: str | None,
        names: Sequence[str],
        spread: Spread,
        joints: tuple[str, ...] = (),
        probes: tuple[float, ...] = (),
        low: float = -np.inf,
        *,
        unit: float = 1.0,
        weights: tuple[float, float, float] | None = None,
        logarithmic: bool = False,
    ) -> None:
        """Add parameters that share no term. Unless `logarithmic`, the spread is in their unit."""
        scale = 1.0 if logarithmic else _LINEAR * spread.shared
        terms = [PriorTerm(name, spread.shared / scale) for name in names]
        scales = {} if logarithmic else dict.fromkeys(names, scale)
        added = tuple(term for term in terms if self._add([str(term.key)], [term], scales, low))
        if added:
            anomaly = Anomaly(code=code, terms=added, std=spread.anomaly / scale, joints=joints)
            probes = tuple(probe / scale for probe in probes)
            if weights:
                own = (x for x, term in zip(weights, terms, strict=True) if term in added)
                anomaly = replace(anomaly, weights=tuple(own))
            self.anomalies.append(replace(anomaly, unit=unit * scale, probes=probes))

    def _add(
        self,
        names: Iterable[str],
        terms: Sequence[PriorTerm],
        scales: Mapping[str, float] | None = None,
        low: float = -np.inf,
    ) -> bool:
        """Add one variable that moves those of these values that are free, if there are any."""
        known = self.robot.parameters
        names = [
            name
            for name in names
            if name.endswith(".delay") or name not in self.robot.pinned | self._stated
            if name in known or low == 0 or name == ACTION_SCALE
        ]
        if not names:
            return False
        sizes = [(scales or {}).get(name) or known[name].scale for name in names]
        usual = spreads.USUAL_DELAY if names[0].endswith(".delay") else 0.0
        values = [(self.robot[name] or usual) if name in known else 0.0 for name in names]
        means = np.arcsinh(np.divide(values, sizes)).tolist()
        means, sizes, ordered = zip(
            *sorted(zip(means, sizes, names, strict=True))[::-1], strict=True
        )
        first = known.get(names[0])
        self.variables.append(
            Variable(
                names=ordered,
                scales=sizes,
                means=means,
                physical=(first.low, first.high) if first else (low, np.inf),
                prior=tuple(terms),
                reach=7.0,
            )
        )
        return True


def _delay_spread(robot: Robot, names: Sequence[str]) -> Spread:
    """Let a smaller factor count where the model's delay is long, since seconds are what matter."""
    delay, scale = np.mean([robot[name] for name in names]), robot.parameters[names[0]].scale
    later = delay + FAULTS["timing.latency"].least_size
    before, after = np.arcsinh(np.array([delay, later]) / scale)
    return replace(spreads.DELAY, least=min(spreads.DELAY.least, float(after - before)))


def _roles(robot: Robot) -> list[tuple[str, ...]]:
    """Group the joints that have one type of servo and carry about the same mass."""
    model, roles = robot.model.compiled, dict[tuple[Hashable, float], list[str]]()
    for joint in robot.joints:
        kind = type_key(robot, f"servo.{joint}.stick")
        mass = float(model.body_subtreemass[model.joint(joint).bodyid[0]])
        alike = (key for key in roles if key[0] == kind and np.isclose(key[1], mass, rtol=0.08))
        roles.setdefault(next(alike, (kind, mass)), []).append(joint)
    return [tuple(joints) for joints in roles.values()]
