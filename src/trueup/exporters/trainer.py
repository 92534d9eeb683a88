"""What the exports to mjlab and Isaac Lab have in common: their configs are much alike."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from math import inf, sqrt
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from trueup.exporters.flat_model import FlatModel, write_plant
from trueup.exporters.python_text import RawSource, by_name, call, exact
from trueup.exporters.report import ExportReport
from trueup.exporters.servos import Span, joint_settings, joint_spans
from trueup.policy.actions import ActionProcessor, make_action_processor
from trueup.policy.conditioning import conditioning_tables
from trueup.policy.contract import Contract, Term
from trueup.robot.robot import Robot
from trueup.sim.rollout import decimation
from trueup.tasks.exam import COMMAND_SECONDS
from trueup.tasks.walk import make_walk

Key = TypeVar("Key", bound=Hashable)
_USUAL_RATE = 50.0
_SENSOR_NOISE = {
    "base_ang_vel": "imu.noise",
    "joint_pos": "encoder.noise",
    "joint_pos_absolute": "encoder.noise",
    "joint_vel": "encoder.speed_noise",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Setup:
    ledger: ExportReport
    contract: Contract | None
    plant: FlatModel
    timestep: float
    decimation: int
    settings: Mapping[str, Mapping[str, float]]
    spans: Mapping[str, Mapping[str, Span]]
    actions: ActionProcessor

    @property
    def robot(self) -> Robot:
        return self.ledger.robot

    def patterns(self, names: Any) -> list[Any]:
        return [exact(self.plant.names[name]) for name in names]

    def table(self, values: Mapping[str, Any]) -> dict[Any, Any]:
        return dict(zip(self.patterns(values), values.values(), strict=True))

    def select(self, kind: str, names: Any, **more: Any) -> Any:
        """The tool's selection of joints, bodies or geoms."""
        return call("SceneEntityCfg", "robot", **{f"{kind}_names": self.patterns(names)}, **more)

    def varying(self, *quantities: str) -> dict[tuple[Span, ...], list[str]]:
        """The joints on which any of these settings has a range, grouped by the ranges."""
        spans = {j: tuple(each[x] for x in quantities) for j, each in self.spans.items()}
        return grouped(
            {
                joint: each
                for joint, each in spans.items()
                if each != tuple((self.settings[joint][x],) * 2 for x in quantities)
            }
        )


def timing(robot: Robot, contract: Contract | None) -> tuple[float, int]:
    """The physics step in s, and how many make a control tick."""
    period = 1 / (contract.rate if contract else robot.config.policy.rate or _USUAL_RATE)
    steps = decimation(robot, period)
    return period / steps, steps


def prepare(
    ledger: ExportReport, contract: Contract | None, folder: Path, tool: str, forbidden: str
) -> Setup:
    robot = ledger.robot
    timestep, decimation = timing(robot, contract)
    config = contract.config if contract else robot.config.policy
    if contract is None:
        scale = 1.0 if config.action_scale is None else config.action_scale
        config = config.model_copy(update={"action_scale": scale})
        rate = 1 / (timestep * decimation)
        ledger.notes.append(f"There is no policy, so no observations. Control is at {rate:g} Hz.")
    path = make_action_processor(robot, config, robot.home)
    for key, used in (
        ("action_clip", config.action_clip is not None),
        ("low_pass", (path.low_pass < 1).any()),
        ("slew", config.slew is not None),
    ):
        if used:
            ledger.omit(f"policy.{key}")
    for table in conditioning_tables(robot):
        ledger.omit(table)
    return Setup(
        ledger=ledger,
        contract=contract,
        plant=write_plant(ledger, folder, timestep, forbidden=forbidden, tool=tool),
        timestep=timestep,
        decimation=decimation,
        settings=joint_settings(robot),
        spans=joint_spans(ledger),
        actions=path,
    )


def grouped(values: Mapping[str, Key]) -> dict[Key, list[str]]:
    groups: dict[Key, list[str]] = {}
    for name, value in values.items():
        groups.setdefault(value, []).append(name)
    return groups


def event(function: str, **params: Any) -> Any:
    return call("EventTermCfg", func=RawSource(function), mode="startup", params=params)


def numbered(events: list[tuple[str, Any]]) -> dict[str, Any]:
    """Events by name. Namesakes count up, as in `mass`, `mass_2`."""
    table: dict[str, Any] = {}
    for at, (name, each) in enumerate(events):
        earlier = sum(other == name for other, _ in events[:at])
        table[f"{name}_{earlier + 1}" if earlier else name] = each
    return table


def body_ranges(setup: Setup) -> tuple[dict[Span, list[str]], dict[tuple[Span, ...], list[str]]]:
    """The bodies by the range of a factor on their mass, and by the shifts of their centres."""
    ledger, factors, shifts = setup.ledger, {}, {}
    ledger.carry("body.mass", *(f"body.com_{axis}" for axis in "xyz"), ranges=True)

    def about(name: str, unit: float = 1.0, centre: float = 0.0) -> Span:
        low, high = (centre + (x - ledger.robot[name]) / unit for x in ledger.span(name))
        return round(low, 9), round(high, 9)

    for body, mass in setup.plant.masses.items():
        if f"body.{body}.mass" in ledger.ranges:
            low, high = about(f"body.{body}.mass", mass, 1.0)
            factors[body] = max(low, 1e-3), max(high, 1e-3)
        centre = [f"body.{body}.com_{axis}" for axis in "xyz"]
        if any(name in ledger.ranges for name in centre):
            shifts[body] = tuple(about(name) for name in centre)
    return grouped(factors), grouped(shifts)


def action_term(setup: Setup, outputs: list[int], names_key: str, **more: Any) -> Any:
    """The action term for some of the policy's outputs."""
    robot, path = setup.robot, setup.actions
    joints = [robot.joints[path.order[at]] for at in outputs]
    names = [setup.plant.names[joint] for joint in joints]
    limits = {}
    for at, joint in zip(outputs, joints, strict=True):
        low, high = robot.drives[path.order[at]].target_range if robot.law == "pd" else (-inf, inf)
        span = tuple(np.clip([path.low[at], path.high[at]], low, high).tolist())
        if span != (-inf, inf):
            limits[joint] = span
    torques = robot.law == "torque"
    return call(
        "mdp.JointEffortActionCfg" if torques else "mdp.JointPositionActionCfg",
        **more,
        **{names_key: setup.patterns(joints)},
        scale=by_name(dict(zip(names, path.scale[outputs].tolist(), strict=True))),
        offset=by_name(dict(zip(names, path.offset[outputs].tolist(), strict=True))),
        use_default_offset=None if torques else False,
        clip=setup.table(limits) or None,
    )


def commands(setup: Setup, **robot: str) -> dict[str, Any]:
    """The velocity command, if the task is to follow one."""
    contract = setup.contract
    if contract is None or not _walks(setup):
        return {}
    x, y, z = (tuple(span) for span in make_walk(contract).ranges.tolist())
    kind = "UniformVelocityCommandCfg"
    ranges = call(f"{kind}.Ranges", lin_vel_x=x, lin_vel_y=y, ang_vel_z=z)
    spell = (COMMAND_SECONDS, COMMAND_SECONDS)
    return {"twist": call(kind, **robot, resampling_time_range=spell, ranges=ranges)}


def observations(
    setup: Setup, readers: Mapping[str, tuple[str, dict[str, Any]]]
) -> Iterator[tuple[Term, dict[str, Any]]]:
    """Each of the policy's terms, with the keywords of its `ObservationTermCfg`.

    `readers` has the tool's function and its arguments, for each term that reads a sensor.
    """
    contract, ledger = setup.contract, setup.ledger
    if contract is None:
        return
    if any(len(term.inputs) > 1 for term in contract.terms):
        for key, usual in (("history_layout", "term"), ("history_order", "oldest")):
            if getattr(contract.config, key) != usual:
                ledger.omit(f"policy.{key}", "by term and oldest first: the policy will not run")
    for term in contract.terms:
        config, (frames, width) = term.config, term.inputs.shape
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
        elif config.term == "gait_phase" and (_walks(setup) or not config.rests):
            keys = ("period", "phases", "cosine_first", "rests")
            function, params = "gait_phase", {key: getattr(config, key) for key in keys}
        elif config.term not in ("command", "gait_phase"):
            function, params = "unwritten_term", _unwritten(term)
            ledger.omit(f"policy.observations.{term.name}", "raises an error until you write it")
        scale = tuple(config.scale) if isinstance(config.scale, list) else config.scale
        yield (
            term,
            {
                "func": RawSource(function),
                "params": params or None,
                "noise": _noise(ledger, term),
                "clip": config.clip,
                "scale": None if scale == 1 else scale,
                "history_length": frames if frames > 1 else None,
            },
        )


def _unwritten(term: Term) -> dict[str, Any]:
    """Describe a term that the trainer cannot read, for the error that tells the user to write it."""
    function = term.config.function
    meaning = f"What {function} returns" if function else term.kind.meaning
    return {"name": term.name, "width": term.inputs.shape[1], "meaning": meaning}


def _walks(setup: Setup) -> bool:
    return setup.robot.floating and setup.robot.config.task.name == "walk"


def _noise(ledger: ExportReport, term: Term) -> Any:
    """A term has one source of noise, so the sensor's joins its own."""
    variance = term.config.noise**2 / 3
    if name := _SENSOR_NOISE.get(term.config.term):
        low, high = ledger.span(name)
        ledger.carry(name, ranges=True)
        variance += (low * low + low * high + high * high) / 3
        if high:
            ledger.omit_range(name, "uniform noise of the same mean variance")
    reach = sqrt(3 * variance)
    noise = call("UniformNoiseCfg", n_min=-reach, n_max=reach) if reach else None
    biases = [f"imu.bias_{axis}" for axis in "xyz"]
    (low, high), *others = {ledger.span(name) for name in biases}
    if term.config.term != "base_ang_vel" or others or low == high:
        return noise
    ledger.carry(*biases, ranges=True)
    return call(
        "NoiseModelWithAdditiveBiasCfg",
        noise_cfg=noise or call("ConstantNoiseCfg"),
        bias_noise_cfg=call("UniformNoiseCfg", n_min=low, n_max=high, operation="abs"),
    )
