"""The variables of a floating-base fit, and their heavy-tailed priors.

Angles show only ratios: a heavier trunk moves as lighter legs on weaker servos do. A model is
usually nearly right and occasionally far off in one part, so the priors favour one large change
over many small ones.
"""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from trueup.dataset.replay_data import ReplayData
from trueup.identification.floating_base.shooting import HOOK
from trueup.identification.problem import stages
from trueup.identification.problem.stages import Stage
from trueup.identification.problem.variables import (
    make_variables,
    shared_variable,
    type_key,
    untied,
)
from trueup.identification.uncertainty.intervals import FittedParameter
from trueup.optim.variables import PriorTerm, Variable
from trueup.robot.mass import body_masses, total_mass
from trueup.robot.nominal import joint_sizes
from trueup.robot.parameters.parameter import split_name
from trueup.robot.robot import Robot
from trueup.signals.statistics import Z95

_DOF, _PAYLOAD_DOF = 3.0, 0.5
"""A heavy body may carry a payload of any size. A lighter tail would keep pulling at it, and
shrink the whole robot to make it smaller."""
_GAINS = (".kp", ".kt", ".strength")
_PER_SERVO = (*_GAINS, ".damping", ".friction")
_PER_TYPE = (".armature", ".delay", ".smoothing", ".friction_motor", ".friction_load")
_GAIN_STD, _UNIT_GAIN_STD = 0.1, 0.04
"""A robot that stands has about its model's gains, whereas a model for a stand may have any."""
_TYPE_FRACTION = 0.3
"""The width of the prior between types of servo, as a fraction of that which they share."""
_TAIL_REACH, _MAX_TAIL = 25.0, 1.5
"""How far a narrow prior lets a variable move, in standard deviations and as a coordinate."""
_CENTRE_STD, _CENTRE_REACH = 0.1, 1.2
"""The usual and the greatest error of a centre of mass, in radii of gyration."""
_MIN_MASS, _HEAVY = 0.02, 0.15
"""The fractions of the total mass above which a body's mass, and its centre too, are fitted."""
_MAX_MASSES, _SAME_MASS = 8, 0.98
_BODY_STD = 0.05
"""The usual relative error of one body's mass in CAD, and that which all of them share."""
_HOOK_STD = 0.2
_MAX_GRIP = 1.0


class WalkVariables:
    """Makes the variables of each stage. At first, all servos share each of them.

    Args:
        robot: The robot, whose values are the means of the priors.
        segments: The training data.
        known: The parameters of a fit on a stand, whose intervals narrow the priors.
        derived: Parameters that follow from others, and so get no variable.
    """

    def __init__(
        self,
        robot: Robot,
        segments: Sequence[ReplayData],
        known: Mapping[str, FittedParameter],
        derived: Collection[str],
    ) -> None:
        self._robot = replace(robot, pinned=robot.pinned.union(derived))
        self._segments, self._known = segments, known
        masses, total = body_masses(robot), total_mass(robot)
        model = robot.model.compiled
        self._fractions = {model.body(b).name: mass / total for b, mass in masses.items()}
        self._root = model.body(robot.root_body).name

    def core(self) -> list[Variable]:
        """Return the servos' dynamics, the heavy bodies, the IMU's tilt and any hook."""
        servos = [v for v in self.of(stages.CORE) if self._is_used(v)] + self.of(stages.FADE)
        heavy = [
            f"body.{body}.{quantity}"
            for body, fraction in self._fractions.items()
            if fraction > _HEAVY or body == self._root
            for quantity in ("mass", "com_x", "com_y", "com_z", "inertia")
        ]
        hanging = [segment.hook is not None for segment in self._segments]
        imu = ["imu.delay", *(f"imu.tilt_{axis}" for axis in "xyz")]
        others = self._alone([*heavy, *imu, *(() if all(hanging) else ["ground.softness"])])
        return [
            *servos,
            *self._other_masses(heavy),
            *others,
            *(self._hook() if any(hanging) else ()),
        ]

    def of(self, stage: Stage) -> list[Variable]:
        """Return the variables of a stage."""
        if stage in (stages.MASSES, stages.CENTRES):
            return []  # Those that a walk shows are in the core.
        found = stages.stage_variables(self._robot, stage, self._segments)
        names = [name for variable in found for name in variable.names]
        if stage is stages.BACKLASH:
            return [part for variable in found for part in untied(variable)]
        if not stage.tied or stage.starts:
            return [self._with_prior(variable) for variable in found if self._shows(variable)]
        groups: dict[Hashable, list[str]] = {}
        for name in names:
            key = split_name(name)[::2], self._robot.parameters[name].unit
            groups.setdefault(key, []).append(name)
        shared = (shared_variable(self._robot, each, stage.reach) for each in groups.values())
        return [self._with_prior(variable) for variable in shared]

    def split(self, variable: Variable) -> list[Variable]:
        """Split a variable into one for each servo, or for each type if servos seldom differ."""
        if len(variable.names) == 1 or len(variable.prior) > 1:
            return [variable]
        if variable.names[0].endswith(".mass"):
            return self._split_masses(variable)
        types: dict[Hashable, list[Variable]] = {}
        for part in untied(variable):
            types.setdefault(type_key(self._robot, part.names[0]), []).append(part)
        is_gain, shared = variable.names[0].endswith(_GAINS), variable.prior[0]
        between = shared.std * (0.5 if is_gain else _TYPE_FRACTION)
        found = []
        for parts in types.values():
            names = tuple(part.names[0] for part in parts)
            prior = (shared, PriorTerm(("type", *names), between, _DOF))
            if variable.names[0].endswith(_PER_SERVO):
                std = min(_UNIT_GAIN_STD if is_gain else np.inf, parts[0].prior[-1].std)
                found += [
                    replace(part, prior=(*prior, PriorTerm(part.names[0], std, _DOF)))
                    for part in parts
                ]
            elif variable.names[0].endswith(_PER_TYPE):
                scales, means = zip(*((p.scale, p.prior_mean) for p in parts), strict=True)
                found.append(
                    replace(variable, names=names, scales=scales, means=means, prior=prior)
                )
        return found or [variable]

    def _is_used(self, variable: Variable) -> bool:
        """Leave out a kd of zero, which damping stands for."""
        return not variable.names[0].endswith(".kd") or bool(self._robot[variable.names[0]])

    def _shows(self, variable: Variable) -> bool:
        family, body, _ = split_name(variable.names[0])
        return family != "body" or self._fractions.get(body, 0.0) > _MIN_MASS

    def _other_masses(self, heavy: Collection[str]) -> list[Variable]:
        """Give all bodies but the heavy ones one factor on their masses."""
        robot, names = self._robot, (f"body.{body}.mass" for body in self._fractions)
        free = [n for n in names if n in robot.parameters.keys() - robot.pinned - set(heavy)]
        shared = [shared_variable(robot, free, stages.MASSES.reach)] if free else []
        return [self._with_prior(variable) for variable in shared]

    def _split_masses(self, variable: Variable) -> list[Variable]:
        """Part bodies by mass, so that mirror images stay together, as do all the light ones."""
        groups: list[list[str]] = []
        for name in sorted(variable.names, key=self._robot.__getitem__, reverse=True):
            if not groups or self._robot[name] < _SAME_MASS * self._robot[groups[-1][0]]:
                groups.append([])
            groups[-1].append(name)
        least = _MIN_MASS * total_mass(self._robot)
        own = [g for g in groups[:_MAX_MASSES] if sum(map(self._robot.__getitem__, g)) > least]
        light = [name for group in groups if group not in own for name in group]
        return [
            replace(
                shared_variable(self._robot, group, 1.0),
                prior=(*variable.prior, PriorTerm(group[0], _BODY_STD, _DOF)),
                reach=variable.reach,
            )
            for group in filter(None, (*own, light))
        ]

    def _alone(self, names: Sequence[str]) -> list[Variable]:
        free = [n for n in names if n in self._robot.parameters and n not in self._robot.pinned]
        return [self._with_prior(v) for v in make_variables(self._robot, free, 4.0, tied=False)]

    def _hook(self) -> list[Variable]:
        size = joint_sizes(self._robot.model.compiled, self._robot.joints)[2]
        return [
            Variable(
                names=(name,),
                scales=(size,),
                means=(0.0,),
                physical=(-np.inf, np.inf),
                prior=(PriorTerm((name,), _HOOK_STD),),
                reach=2.0,
            )
            for name in HOOK
        ]

    def _with_prior(self, variable: Variable) -> Variable:
        (term,) = variable.prior
        std = _GAIN_STD if variable.names[0].endswith((*_GAINS, ".kd")) else term.std
        std = _BODY_STD if variable.names[0].endswith(".mass") and variable.names[1:] else std
        reach = max(variable.reach, min(_TAIL_REACH * std, _MAX_TAIL))
        _, owner, quantity = split_name(variable.names[0])
        if quantity.startswith("com_"):
            body = self._robot.model.compiled.body(owner)
            reach = float(np.sqrt(body.inertia.mean() / body.mass[0])) / variable.scale
            std, reach = _CENTRE_STD * reach, _CENTRE_REACH * reach
        if variable.names == ("ground.friction",):
            # A foot that never slips would raise it without end, and training would rely on that.
            most = max(self._robot["ground.friction"], _MAX_GRIP)
            variable = replace(variable, physical=(variable.physical[0], most))
        if all(name in self._known for name in variable.names):
            # A measurement is rarely far off, so its prior is normal.
            ends = np.array([(self._known[n].low, self._known[n].high) for n in variable.names])
            widths = np.ptp(np.arcsinh(ends.T / variable.scales), axis=0) / (2 * Z95)
            measured = float(np.clip(widths.mean(), std / 100, std))
            return replace(variable, prior=(replace(term, std=measured),))
        is_loaded = quantity == "mass" and len(variable.names) == 1
        term = replace(term, std=std, dof=_PAYLOAD_DOF if is_loaded else _DOF)
        return replace(variable, prior=(term,), reach=reach)
