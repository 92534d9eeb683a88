"""The Contract: how a policy is wired to a robot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.errors import TrueupError, listing, suggestion
from trueup.parallel.broadcast import Broadcast
from trueup.policy.actions import ActionProcessor, make_action_processor
from trueup.policy.importers import read_metadata
from trueup.policy.importers.imported_config import ImportedConfig
from trueup.policy.runtimes.onnx_policy import Policy
from trueup.policy.terms import TERMS, TermKind, Tick
from trueup.policy.unstated import is_unstated, problem, remedy
from trueup.policy.user_code import load_function
from trueup.robot.config.policy_config import MAX_INPUTS, PolicyConfig, TermConfig
from trueup.robot.load import reconfigure
from trueup.robot.referenced_files import referenced_file
from trueup.robot.robot import Robot

_USUAL_RATE = 50.0
_COMMON_KEYS = {"term", "name", "scale", "clip", "noise", "delay", "history"}
_NEEDED_KEYS = {"gait_phase": ("period",), "function": ("function", "size")}


@dataclass(frozen=True, eq=False, kw_only=True)
class Term:
    """An observation term, bound to a robot and to its place among the policy's inputs."""

    name: str
    config: TermConfig
    kind: TermKind
    read: Callable[[Tick, TermConfig, Ints], Floats]
    joints: Ints
    inputs: Ints
    """Its place in the observation vector, (frames, width), oldest frame first."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Contract(Broadcast):
    robot: Robot
    """With the home pose and gains of the policy's metadata, where robot.toml has none."""
    policy: Policy
    config: PolicyConfig
    """robot.toml's [policy], with its gaps filled from the metadata."""
    metadata: ImportedConfig | None
    rate: float
    terms: tuple[Term, ...]
    actions: ActionProcessor
    warnings: tuple[str, ...]

    @property
    def inputs(self) -> int:
        return sum(term.inputs.size for term in self.terms)

    @property
    def joints(self) -> tuple[str, ...]:
        """In the order of the policy's outputs."""
        return tuple(self.robot.joints[index] for index in self.actions.order)

    @property
    def command_names(self) -> tuple[str, ...]:
        """The names of the command's values, which are vx, vy and wz by default."""
        return self.robot.config.task.command_names

    @cached_property
    def unstated(self) -> tuple[Term, ...]:
        """The terms that nothing gives values for. With any, logs can be read but nothing run."""
        return tuple(term for term in self.terms if is_unstated(term.config, self.robot))

    def refusal(self) -> tuple[str, str]:
        """What is wrong with the `unstated` terms, and the lines that would state them."""
        widths = {term.name: term.inputs.size for term in self.unstated}
        configs = [term.config for term in self.terms]
        return problem(widths, self.inputs), remedy(configs, self.robot)

    def require_inputs(self) -> None:
        """Raise a TrueupError if running the policy would mean inventing some of its inputs."""
        if self.unstated:
            raise TrueupError(" ".join(self.refusal()))

    def mismatch(self) -> str | None:
        """How the sizes differ from the network's, if they do."""
        policy = self.policy
        if len(self.joints) != policy.outputs:
            return (
                f"The output tensor '{policy.output}' of {policy.path.name} has {policy.outputs} "
                f"values, but the policy is wired to {len(self.joints)} joints.{policy.batch_note}"
            )
        if self.inputs != policy.inputs:
            parts = listing((f"{term.name} {term.inputs.size}" for term in self.terms), 16)
            return (
                f"The input tensor '{policy.input}' of {policy.path.name} takes {policy.inputs} "
                f"values, but `policy.observations` makes {self.inputs}: {parts}."
            )
        return None

    def changed(self, home: Floats | None = None, **keys: Any) -> "Contract":
        """This contract with another home pose, or other keys of [policy]."""
        robot = self.robot if home is None else replace(self.robot, home=home)
        config = self.config.model_copy(update=keys)
        return _bind(robot, self.policy, config, self.metadata, self.warnings, self.terms)

    def as_deployed(self) -> "Contract":
        """Without training's noise and delays, which a real robot does not add to its readings."""
        plain = [term.config.model_copy(update={"noise": 0, "delay": 0}) for term in self.terms]
        return self.changed(observations=plain)


def load_contract(robot: Robot, *, check_sizes: bool = True) -> Contract:
    """Open a robot's policy, and bind it as robot.toml and the file's own metadata say."""
    config = robot.config.policy
    if config.file is None:
        raise TrueupError(
            f"{robot.name} has no policy. Name its ONNX file under [policy] in robot.toml; "
            "`trueup init MODEL --policy FILE` does so, and `trueup train --scratch` makes one."
        )
    policy = Policy(referenced_file(robot, config.file), config.input, config.output)
    metadata = read_metadata(policy, robot)
    warnings = (
        [] if policy.batched else [f"{policy.path.name} cannot be batched, so runs are slow."]
    )
    try:
        if metadata is not None:
            warnings += _doubts(metadata, config)
            robot, config = _with_metadata(robot, metadata)
        if policy.is_of_rl_games and config.action_clip is None:
            warnings.append(
                f"{policy.path.name} has the outputs of rl_games, which by default clips actions "
                "outside the network. If training did, put action_clip = [-1, 1] under [policy]."
            )
        if config.output is None and policy.output_guess:
            warnings.append(
                f"The tensor '{policy.output}' is taken for the action: {policy.output_guess}. "
                "`output` under [policy] states it."
            )
        if config.rate is None:
            warnings.append(f"Nothing states the policy's rate; {_USUAL_RATE:g} Hz is assumed.")
            config = config.model_copy(update={"rate": _USUAL_RATE})
        if config.observations is None:
            reason = metadata.guesses.get("observations", "") if metadata else ""
            raise TrueupError(f"`policy.observations` is needed. {reason}".rstrip())
        require_gains(robot)
        contract = _bind(robot, policy, config, metadata, tuple(warnings))
    except TrueupError as error:
        raise TrueupError(f"{robot.folder / 'robot.toml'}: {error}") from error
    if check_sizes and (mismatch := contract.mismatch()):
        raise TrueupError(f"{mismatch} `trueup check` looks for the cause.")
    return contract


def with_policy_defaults(robot: Robot) -> Robot:
    """With the home pose and the gains of its policy's metadata, if it has a policy."""
    if robot.config.policy.file is None:
        return robot
    return load_contract(robot, check_sizes=False).robot


def load_action_processor(robot: Robot) -> tuple[ActionProcessor, Floats]:
    """Only the way from actions to targets, and the home pose. It needs no policy file."""
    config = robot.config.policy
    if config.file is not None:
        policy = Policy(referenced_file(robot, config.file), config.input, config.output)
        if (metadata := read_metadata(policy, robot)) is not None:
            robot, config = _with_metadata(robot, metadata)
    return make_action_processor(robot, config, robot.home), robot.home


def _doubts(stated: ImportedConfig, config: PolicyConfig) -> list[str]:
    """What the metadata leaves unsure, and robot.toml does not settle."""
    if config.joints is None and "joints" in stated.guesses:
        return [
            f"{stated.guesses['joints']} The robot's own order is assumed; see `policy.joints`."
        ]
    keys = ("rate", "action_scale", *(["observations"] if stated.observations else []))
    assumed = [
        f"`policy.{key}` is assumed: {stated.guesses[key]}."
        for key in keys
        if key in stated.guesses and getattr(config, key) is None
    ]
    return [*assumed, *(stated.unsupported if config.observations is None else ())]


def _with_metadata(robot: Robot, stated: ImportedConfig) -> tuple[Robot, PolicyConfig]:
    config = robot.config.policy
    joints = config.joints or list(stated.joints or robot.joints)
    terms = stated.observations or (stated.draft_observations if stated.draft_fits else None)
    found: dict[str, Any] = {
        "rate": stated.rate,
        "joints": joints,
        "observations": terms and list(terms),
    }
    if config.observations is None:
        found["history_layout"] = stated.history_layout
    for key in ("action_scale", "action_offset", "target_low", "target_high"):
        table = getattr(stated, key)
        found[key] = [table[j] for j in joints] if table.keys() >= set(joints) else None
    gaps = {
        key: value for key, value in found.items() if value and key not in config.model_fields_set
    }
    if robot.config.servo.law is None and robot.law == "torque" and stated.servo.get("kp"):
        values = {name: parameter.value for name, parameter in robot.parameters.items()}
        servo = robot.config.servo.model_copy(update={"law": "pd"})
        robot = reconfigure(robot, servo=servo).with_values(values)
    if robot.law == "pd" and not robot.servo_values("kp").any():
        gains = {g: stated.servo.get(g, {}) for g in ("kp", "kd")}
        robot = robot.with_values(
            {f"servo.{j}.{g}": x for g in gains for j, x in gains[g].items() if j in robot.joints}
        )
    if robot.config.home is None:
        home = [stated.home.get(*pair) for pair in zip(robot.joints, robot.home, strict=True)]
        robot = replace(robot, home=np.array(home))
    return robot, config.model_copy(update=gaps)


def require_gains(robot: Robot) -> None:
    unstated = robot.law == "torque" and robot.config.servo.law is None
    if unstated or (robot.law == "pd" and not robot.servo_values("kp").any()):
        raise TrueupError(
            "the model has no position servos, so give the policy's `kp` and `kd` under [servo], "
            'or law = "torque" if its actions are torques.'
        )


def _bind(
    robot: Robot,
    policy: Policy,
    config: PolicyConfig,
    metadata: ImportedConfig | None,
    warnings: tuple[str, ...],
    earlier: Sequence[Term] = (),
) -> Contract:
    assert config.rate is not None
    return Contract(
        robot=robot,
        policy=policy,
        config=config,
        metadata=metadata,
        rate=config.rate,
        terms=bind_terms(robot, config, earlier),
        actions=make_action_processor(robot, config, robot.home),
        warnings=warnings,
    )


def bind_terms(
    robot: Robot, config: PolicyConfig, earlier: Sequence[Term] = ()
) -> tuple[Term, ...]:
    """The observation terms alone, which need no network."""
    assert config.observations is not None
    actions = make_action_processor(robot, config, robot.home)
    terms: list[Term] = []
    for index, term in enumerate(config.observations):
        try:
            bound = _bind_term(robot, config, term, actions, [each.name for each in terms])
            terms.append(_with_function(robot, bound, earlier))
        except TrueupError as error:
            raise TrueupError(f"`policy.observations.{index}` ({term.term}): {error}") from error
        if sum(each.inputs.size for each in terms) > MAX_INPUTS:
            raise TrueupError(f"`policy.observations` is over the limit of {MAX_INPUTS:,} values.")
    _lay_out(terms, config)
    return tuple(terms)


def _with_function(robot: Robot, term: Term, earlier: Sequence[Term]) -> Term:
    """A user's function may keep state, so it is loaded afresh, unless its file is not at hand."""
    if not (reference := term.config.function):
        return term
    known = [each.read for each in earlier if each.config.function == reference]
    if known and not (robot.folder / reference.rpartition(":")[0]).is_file():
        return replace(term, read=known[0])
    return replace(term, read=load_function(robot, reference))


def _bind_term(
    robot: Robot, config: PolicyConfig, term: TermConfig, actions: ActionProcessor, taken: list[str]
) -> Term:
    if term.term not in TERMS:
        raise TrueupError(f"no such term. {suggestion(term.term, TERMS)}")
    kind = TERMS[term.term]
    given = {key for key, value in term if value != TermConfig.model_fields[key].default}
    if foreign := given - _COMMON_KEYS - {*kind.options}:
        raise TrueupError(f"it takes no `{min(foreign)}`.")
    if missing := [key for key in _NEEDED_KEYS.get(term.term, ()) if getattr(term, key) is None]:
        raise TrueupError(f"it needs a `{missing[0]}`.")
    if isinstance(term.delay, tuple) and term.delay[0] > term.delay[1]:
        raise TrueupError("`delay` must be [least, most].")
    joints = actions.order if term.joints is None else robot.joint_indices(term.joints, "joints")
    width = (
        kind.width
        if isinstance(kind.width, int)
        else {
            "joints": len(joints),
            "actions": len(actions.order),
            "command": len(robot.config.task.command_names),
            "touch": len(robot.config.touch),
            "phases": 2 * len(term.phases),
            "size": term.size or int(np.size(term.fixed_value)),
        }[kind.width]
    )
    if not width:
        raise TrueupError(f"it has no values, as `{kind.width}` is empty.")
    for key, value in (("scale", term.scale), ("value", term.value)):
        if isinstance(value, list) and len(value) != width:
            raise TrueupError(f"`{key}` has {len(value)} values, but the term has {width}.")
    name = stem = term.name or term.term
    while name in taken:
        name = f"{stem} {len(taken) + 1}" if name == stem else name + "'"
    return Term(
        name=name,
        config=term,
        kind=kind,
        read=kind.read,
        joints=joints,
        inputs=np.empty((term.history or config.history, width), dtype=np.intp),
    )


def _lay_out(terms: Sequence[Term], config: PolicyConfig) -> None:
    """Fill in each term's `inputs`."""
    sign = -1 if config.history_order == "oldest" else 1
    frames = [(index, age) for index, term in enumerate(terms) for age in range(len(term.inputs))]
    by_time = config.history_layout == "time"
    start = 0
    for index, age in sorted(
        frames, key=lambda f: (sign * f[1], f[0]) if by_time else (f[0], sign * f[1])
    ):
        place = terms[index].inputs[-1 - age]
        place[:] = start + np.arange(len(place))
        start += len(place)
