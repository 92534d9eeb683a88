"""The network that training starts from, and how it is wired."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from trueup.arrays import Ints
from trueup.errors import TrueupError, suggestion
from trueup.policy.contract import Contract, Term, bind_terms, load_contract
from trueup.policy.terms import TERMS
from trueup.robot.config.policy_config import PolicyConfig, TermConfig
from trueup.robot.robot import Robot
from trueup.training.extract_mlp import interface_of
from trueup.training.mlp import Mlp, OnnxSignature, fresh_mlp, plain_interface, write_onnx

_SCRATCH_LAYERS, _STUDENT_LAYERS = (128, 128), (256, 128)
_STUDENT_HISTORY = 5
_OF_JOINTS, _OF_BASE = ("joint_pos", "joint_vel", "actions"), ("base_ang_vel", "projected_gravity")


@dataclass(frozen=True, eq=False)
class InitialPolicy:
    robot: Robot
    config: PolicyConfig
    """With no gap that the metadata has to fill."""
    mlp: Mlp
    interface: OnnxSignature
    rewired: bool
    """Whether the inputs differ from those of the policy that the robot had."""

    def contract(self, path: Path) -> Contract:
        """Write the network to a file, and bind that."""
        write_onnx(self.mlp, self.interface, path)
        tensors = {"input": self.interface.input.name, "output": self.interface.output.name}
        config = self.config.model_copy(update={"file": str(path), **tensors})
        return load_contract(
            replace(self.robot, config=self.robot.config.model_copy(update={"policy": config}))
        )

    def finished(self, mlp: Mlp) -> "InitialPolicy":
        """Inputs that never changed in training have arbitrary weights, and so lose them."""
        for term in bind_terms(self.robot, self.config):
            if self.rewired and term.config.term in ("constant", "height_scan"):
                value = np.clip(term.config.fixed_value, *term.config.clip or (None, None))
                values = np.broadcast_to(value * np.array(term.config.scale), term.inputs.shape)
                mlp = mlp.blind_to(term.inputs.ravel(), values.ravel())
        return replace(self, mlp=mlp)


def from_scratch(
    robot: Robot, given: Contract | None, inputs: Sequence[str], seed: int
) -> InitialPolicy:
    """A new network with the robot's contract, or else with a usual one."""
    robot, config = (given.robot, given.config) if given else (robot, robot.config.policy)
    terms = [*_OF_BASE, *_OF_JOINTS, "command"] if robot.floating else _OF_JOINTS
    usual = {
        "rate": 50.0,
        "observations": [TermConfig(term=term) for term in terms],
        "action_scale": 0.5,
    }
    config = config.model_copy(update={k: x for k, x in usual.items() if not getattr(config, k)})
    config = _with_inputs(config, inputs)
    return _untrained(robot, config, given, _SCRATCH_LAYERS, seed)


def from_mlp(given: Contract, mlp: Mlp, inputs: Sequence[str]) -> InitialPolicy:
    """The policy's own network, with zero weights for any new inputs."""
    if not inputs:
        return InitialPolicy(given.robot, given.config, mlp, interface_of(given.policy), False)
    config = _with_inputs(given.config, inputs)
    terms = bind_terms(given.robot, config)
    size = _size(terms)
    wider = mlp.widened(places_among(given, terms), np.zeros(size), np.ones(size))
    return InitialPolicy(
        given.robot, config, wider, _interface(size, len(given.joints), given), True
    )


def student_of(given: Contract, inputs: Sequence[str], seed: int) -> InitialPolicy:
    """A network that can learn to act as another kind does. History stands in for memory."""
    config = given.config
    if given.policy.recurrent:
        longer = [
            term.config.model_copy(update={"history": max(len(term.inputs), _STUDENT_HISTORY)})
            for term in given.terms
        ]
        config = config.model_copy(update={"observations": longer})
    start = _untrained(given.robot, _with_inputs(config, inputs), given, _STUDENT_LAYERS, seed)
    if inputs or given.policy.recurrent:
        return start
    return replace(start, interface=interface_of(given.policy), rewired=False)


def places_among(given: Contract, terms: Sequence[Term]) -> Ints:
    """Where each input of a contract is among terms that extend it, (inputs,)."""
    places = np.empty(given.inputs, dtype=np.intp)
    for old, new in zip(given.terms, terms, strict=False):
        places[old.inputs] = new.inputs[-len(old.inputs) :]
    return places


def _untrained(
    robot: Robot, config: PolicyConfig, given: Contract | None, layers: Sequence[int], seed: int
) -> InitialPolicy:
    inputs, outputs = _size(bind_terms(robot, config)), len(config.joints or robot.joints)
    mlp = fresh_mlp([inputs, *layers, outputs], np.random.default_rng(seed))
    return InitialPolicy(robot, config, mlp, _interface(inputs, outputs, given), True)


def _interface(inputs: int, outputs: int, given: Contract | None) -> OnnxSignature:
    if given is None:
        return plain_interface(inputs, outputs)
    return plain_interface(inputs, outputs, (given.policy.input, given.policy.output))


def _with_inputs(config: PolicyConfig, inputs: Sequence[str]) -> PolicyConfig:
    terms = list(config.observations or ())
    for name in inputs:
        if name not in TERMS:
            raise TrueupError(f"--add-input: no term '{name}'. {suggestion(name, TERMS)}")
        if name in (term.term for term in terms):
            raise TrueupError(f"--add-input: the policy already has {name}.")
        terms.append(TermConfig(term=name))
    return config.model_copy(update={"observations": terms})


def _size(terms: Sequence[Term]) -> int:
    return sum(term.inputs.size for term in terms)
