"""The parts of a config that the exports to mjlab and Isaac Lab have in common."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from math import inf, sqrt
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from trueup.exporters.flat_model import FlatModel, write_flat_model
from trueup.exporters.python_text import RawSource, by_name, call, exact
from trueup.exporters.report import ExportReport
from trueup.exporters.servos import Span, joint_settings, joint_spans
from trueup.policy.actions import ActionProcessor, make_action_processor
from trueup.policy.bound_terms import Term
from trueup.policy.conditioning import conditioning_tables
from trueup.policy.contract import Contract
from trueup.robot.robot import Robot
from trueup.sim.rollout import decimation
from trueup.tasks.registry import task_of
from trueup.tasks.scenarios import COMMAND_SECONDS

Key = TypeVar("Key", bound=Hashable)
_DEFAULT_RATE = 50.0
_SENSOR_NOISE = {
    "base_ang_vel": "imu.noise",
    "joint_pos": "encoder.noise",
    "joint_pos_absolute": "encoder.noise",
    "joint_vel": "encoder.speed_noise",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Setup:
    """Everything about a robot that a trainer's config is generated from."""

    report: ExportReport
    contract: Contract | None
    flat: FlatModel
    timestep: float
    decimation: int
    settings: Mapping[str, Mapping[str, float]]
    spans: Mapping[str, Mapping[str, Span]]
    actions: ActionProcessor

    @property
    def robot(self) -> Robot:
        return self.report.robot

    def patterns(self, names: Any) -> list[Any]:
        """Return a pattern for each name that matches only that name in the exported model."""
        return [exact(self.flat.names[name]) for name in names]

    def table(self, values: Mapping[str, Any]) -> dict[Any, Any]:
        """Key a mapping by patterns in place of names."""
        return dict(zip(self.patterns(values), values.values(), strict=True))

    def select(self, kind: str, names: Any, **more: Any) -> Any:
        """Build the trainer's selection of some joints, bodies, geoms or sites."""
        return call("SceneEntityCfg", "robot", **{f"{kind}_names": self.patterns(names)}, **more)

    def varying(self, *quantities: str) -> dict[tuple[Span, ...], list[str]]:
        """Group the joints on which any of these settings is randomised by their ranges."""
        spans = {j: tuple(each[x] for x in quantities) for j, each in self.spans.items()}
        return grouped(
            {
                joint: each
                for joint, each in spans.items()
                if each != tuple((self.settings[joint][x],) * 2 for x in quantities)
            }
        )


def timing(robot: Robot, contract: Contract | None) -> tuple[float, int]:
    """Return the physics step in [s], and the number of steps in a control tick."""
    period = 1 / (contract.rate if contract else robot.config.policy.rate or _DEFAULT_RATE)
    steps = decimation(robot, period)
    return period / steps, steps


def prepare(
    report: ExportReport, contract: Contract | None, folder: Path, tool: str, forbidden: str
) -> Setup:
    """Write the flat model, and gather what the config needs. See `write_flat_model`."""
    robot = report.robot
    timestep, decimation = timing(robot, contract)
    config = contract.config if contract else robot.config.policy
    if contract is None:
        scale = 1.0 if config.action_scale is None else config.action_scale
        config = config.model_copy(update={"action_scale": scale})
        rate = 1 / (timestep * decimation)
        report.notes.append(f"There is no policy, so no observations. Control is at {rate:g} Hz.")
    actions = make_action_processor(robot, config, robot.home)
    for key, used in (
        ("action_clip", config.action_clip is not None),
        ("low_pass", (actions.low_pass < 1).any()),
        ("slew", config.slew is not None),
    ):
        if used:
            report.omit(f"policy.{key}")
    for table in conditioning_tables(robot):
        report.omit(table)
    return Setup(
        report=report,
        contract=contract,
        flat=write_flat_model(report, folder, timestep, forbidden=forbidden, tool=tool),
        timestep=timestep,
        decimation=decimation,
        settings=joint_settings(robot),
        spans=joint_spans(report),
        actions=actions,
    )


def grouped(values: Mapping[str, Key]) -> dict[Key, list[str]]:
    """Group names by their value."""
    groups: dict[Key, list[str]] = {}
    for name, value in values.items():
        groups.setdefault(value, []).append(name)
    return groups


def event(function: str, **params: Any) -> Any:
    return call("EventTermCfg", func=RawSource(function), mode="startup", params=params)


def numbered(events: list[tuple[str, Any]]) -> dict[str, Any]:
    """Key items by their names, and number repeated names, as in `mass` and `mass_2`."""
    table: dict[str, Any] = {}
    for at, (name, each) in enumerate(events):
        earlier = sum(other == name for other, _ in events[:at])
        table[f"{name}_{earlier + 1}" if earlier else name] = each
    return table


def body_ranges(setup: Setup) -> tuple[dict[Span, list[str]], dict[tuple[Span, ...], list[str]]]:
    """Group the bodies by their range of mass factors, and by their centres' ranges in [m]."""
    report, factors, shifts = setup.report, {}, {}
    report.carry("body.mass", *(f"body.com_{axis}" for axis in "xyz"), ranges=True)

    def about(name: str, unit: float = 1.0, centre: float = 0.0) -> Span:
        low, high = (centre + (x - report.robot[name]) / unit for x in report.span(name))
        return round(low, 9), round(high, 9)

    for body, mass in setup.flat.masses.items():
        if f"body.{body}.mass" in report.ranges:
            low, high = about(f"body.{body}.mass", mass, 1.0)
            factors[body] = max(low, 1e-3), max(high, 1e-3)
        centre = [f"body.{body}.com_{axis}" for axis in "xyz"]
        if any(name in report.ranges for name in centre):
            shifts[body] = tuple(about(name) for name in centre)
    return grouped(factors), grouped(shifts)


def action_term(setup: Setup, outputs: list[int], names_key: str, **more: Any) -> Any:
    """Build the action term for some of the policy's outputs."""
    robot, actions = setup.robot, setup.actions
    joints = [robot.joints[actions.order[at]] for at in outputs]
    names = [setup.flat.names[joint] for joint in joints]
    limits = {}
    for at, joint in zip(outputs, joints, strict=True):
        low, high = (
            robot.drives[actions.order[at]].target_range if robot.law == "pd" else (-inf, inf)
        )
        span = tuple(np.clip([actions.low[at], actions.high[at]], low, high).tolist())
        if span != (-inf, inf):
            limits[joint] = span
    torques = robot.law == "torque"
    return call(
        "mdp.JointEffortActionCfg" if torques else "mdp.JointPositionActionCfg",
        **more,
        **{names_key: setup.patterns(joints)},
        scale=by_name(dict(zip(names, actions.scale[outputs].tolist(), strict=True))),
        offset=by_name(dict(zip(names, actions.offset[outputs].tolist(), strict=True))),
        use_default_offset=None if torques else False,
        clip=setup.table(limits) or None,
    )


def commands(setup: Setup, **robot: str) -> dict[str, Any]:
    """Build the velocity command, if the task is to follow one."""
    contract = setup.contract
    if contract is None or not _walks(setup):
        return {}
    x, y, z = (tuple(span) for span in task_of(contract.robot).command_ranges(contract).tolist())
    kind = "UniformVelocityCommandCfg"
    ranges = call(f"{kind}.Ranges", lin_vel_x=x, lin_vel_y=y, ang_vel_z=z)
    interval = (COMMAND_SECONDS, COMMAND_SECONDS)
    return {"twist": call(kind, **robot, resampling_time_range=interval, ranges=ranges)}


def observations(
    setup: Setup, readers: Mapping[str, tuple[str, dict[str, Any]]]
) -> Iterator[tuple[Term, dict[str, Any]]]:
    """Yield each of the policy's terms, with the keywords of its `ObservationTermCfg`.

    `readers` holds the trainer's function and its arguments for each term that reads a sensor. A
    term that the trainer cannot read gets a function that raises, so that no policy runs on
    invented inputs.
    """
    contract, report = setup.contract, setup.report
    if contract is None:
        return
    if any(len(term.inputs) > 1 for term in contract.terms):
        for key, usual in (("history_layout", "term"), ("history_order", "oldest")):
            if getattr(contract.config, key) != usual:
                report.omit(f"policy.{key}", "by term and oldest first: the policy will not run")
        if contract.config.history_start != "first":
            report.omit("policy.history_start", "a history starts as copies of its first frame")
    for term in contract.terms:
        config, (frames, width) = term.config, term.inputs.shape
        # Zeros are right only for the command, or the resting clock, of a robot that never walks.
        function, params = "constant", dict[str, Any](values=[0.0] * width)
        if config.term in readers:
            function, params = readers[config.term]
            if term.kind.width == "joints":
                joints = [setup.robot.joints[at] for at in term.joints]
                params = params | {"asset_cfg": setup.select("joint", joints, preserve_order=True)}
        elif config.term == "actions":
            function, params = "mdp.last_action", {}
        elif config.term == "command" and _walks(setup):
            function, params = "mdp.generated_commands", {"command_name": "twist"}
        elif config.term in ("constant", "height_scan"):
            params = {"values": np.broadcast_to(config.fixed_value, width).astype(float).tolist()}
        elif config.term == "gait_phase" and (
            _walks(setup) or not (config.rests or config.parks_below)
        ):
            keys = ["period", "phases", "cosine_first", "rests"]
            keys += ["parks_below"] if config.parks_below else []
            function, params = "gait_phase", {key: getattr(config, key) for key in keys}
        elif (
            config.term not in ("command", "gait_phase")
            or config.parks_below
            or setup.robot.config.task.command
        ):
            function, params = "unwritten_term", _unwritten(term)
            report.omit(f"policy.observations.{term.name}", "raises an error until you write it")
        scale = tuple(config.scale) if isinstance(config.scale, list) else config.scale
        yield (
            term,
            {
                "func": RawSource(function),
                "params": params or None,
                "noise": _noise(report, term),
                "clip": config.clip,
                "scale": None if scale == 1 else scale,
                "history_length": frames if frames > 1 else None,
            },
        )


def _unwritten(term: Term) -> dict[str, Any]:
    """Describe a term that the trainer cannot read, for the error that asks for it."""
    function = term.config.function
    meaning = f"What {function} returns" if function else term.kind.meaning
    return {"name": term.name, "width": term.inputs.shape[1], "meaning": meaning}


def _walks(setup: Setup) -> bool:
    return task_of(setup.robot).tracks_velocity and not setup.robot.config.task.command


def _noise(report: ExportReport, term: Term) -> Any:
    """Combine a term's noise with its sensor's, since a trainer allows one source per term."""
    variance = term.config.noise**2 / 3
    if name := _SENSOR_NOISE.get(term.config.term):
        low, high = report.span(name)
        report.carry(name, ranges=True)
        variance += (low * low + low * high + high * high) / 3
        if high:
            report.omit_range(name, "uniform noise of the same mean variance")
    reach = sqrt(3 * variance)
    noise = call("UniformNoiseCfg", n_min=-reach, n_max=reach) if reach else None
    biases = [f"imu.bias_{axis}" for axis in "xyz"]
    (low, high), *others = {report.span(name) for name in biases}
    if term.config.term != "base_ang_vel" or others or low == high:
        return noise
    report.carry(*biases, ranges=True)
    return call(
        "NoiseModelWithAdditiveBiasCfg",
        noise_cfg=noise or call("ConstantNoiseCfg"),
        bias_noise_cfg=call("UniformNoiseCfg", n_min=low, n_max=high, operation="abs"),
    )
