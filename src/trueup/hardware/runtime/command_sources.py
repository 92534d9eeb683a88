"""What decides the commands of a run: a policy or a motion, each after a soft start."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Literal

import numpy as np

from trueup.arrays import Floats, clipped
from trueup.hardware.runtime.control_loop import ControlLoop, SafetyStop, Steps, command_key
from trueup.hardware.runtime.operator import Operator
from trueup.hardware.runtime.oscillation import amplification, limits_for_motion, limits_for_policy
from trueup.hardware.runtime.safety import SafetyLimits, trip
from trueup.hardware.runtime.torque_limit import min_torque_fraction
from trueup.logs.phases import Phase
from trueup.policy.calibration import Sample
from trueup.policy.contract import Contract
from trueup.policy.controller import Controller
from trueup.policy.limits import Limits
from trueup.policy.readings import driver_key
from trueup.robot.config.runtime_config import DEFAULT_MAX_TILT, SETTLING_SECONDS
from trueup.robot.robot import Robot
from trueup.sim.motion_check import Motion, check_motion, guarded_conditioning
from trueup.sim.simulation import Simulation
from trueup.sim.statics import gravity_torques
from trueup.tasks.exam import COMMAND_SECONDS
from trueup.tasks.walk import make_walk

Command = Callable[[float], Floats]
"""vx, vy and wz, by the time since the policy took over."""
Footing = Literal["shadow", "suspended", "tethered", "free"]
SHARES: dict[Footing, float] = {"shadow": 1.0, "suspended": 0.5, "tethered": 0.75, "free": 1.0}
"""Of the torque limit, and of the task's commands."""
_USUAL_RATE, _DRAWS = 100.0, 1000
_POLLING_RATE, _LISTEN_TIMEOUT = 500.0, 2.0
_START_SPEED = 0.7
"""The most that a joint averages in a soft start, rad/s."""
_STRAIGHT, _STRAIGHTENING_RATE, _STRAIGHTENING_SECONDS = 0.1, 1.0, 3.0
"""rad, 1/s and s."""
_ASTRAY = 0.7
"""rad, beyond the sag that the model expects of a soft servo."""


@dataclass(frozen=True, eq=False, kw_only=True)
class RunPlan:
    """One run of the loop."""

    name: str
    rate: float
    steps: Callable[[ControlLoop, Operator], Steps]
    watch: SafetyLimits = field(default_factory=SafetyLimits)
    needed: Sequence[str] = ()
    """Keys that the driver must give."""
    noted: Sample = field(default_factory=dict)
    keeps: bool = False
    """See ControlLoop for these two."""
    torque_share: float = 1.0
    holds: bool = False
    """Whether the robot is handed its objects."""


def usual_rate(robot: Robot) -> float:
    return robot.config.policy.rate or _USUAL_RATE


def wandering(contract: Contract, share: float, seed: int) -> Command:
    """Commands drawn from a share of the task's ranges, as `evaluate` draws them."""
    low, high = make_walk(contract).ranges.T if contract.robot.floating else np.zeros((2, 3))
    draws = share * np.random.default_rng(seed).uniform(low, high, (_DRAWS, 3))
    return lambda t: draws[int(t / COMMAND_SECONDS) % _DRAWS]


def ticks(loop: ControlLoop, seconds: float | None) -> Steps:
    """Nothing new, for a while or for ever."""
    end = np.inf if seconds is None else loop.t + seconds - 0.5 / loop.rate
    while loop.t < end:
        yield None


def noted_commands(robot: Robot) -> Sample:
    return {command_key(robot): np.full(len(robot.joints), np.nan), "phase": np.zeros(1)}


def expected_sag(robot: Robot, pose: Floats) -> Floats:
    """How far gravity holds each joint from its target, rad. Too slow for the loop itself."""
    pull = np.abs(gravity_torques(robot, pose[None])[0])
    return np.minimum(pull / np.maximum(robot.stiffness(), 1e-9), _ASTRAY)


def soft_start(loop: ControlLoop, pose: Floats, limits: Limits, sag: Floats) -> Steps:
    """Turn torque on where the joints are, and move them slowly to a pose."""
    loop.phase, robot = Phase.STARTING, loop.robot
    start, pose = loop.sample["q"], limits.nearest(pose)
    seconds = max(robot.config.safety.soft_start, np.abs(pose - start).max() / _START_SPEED)
    sent = start[None]
    for share in (1 - np.cos(np.linspace(0, np.pi, max(round(seconds * loop.rate), 2)))) / 2:
        sent = limits.apply(start + share * (pose - start), sent, loop.readings, anywhere=True)
        yield sent.reshape(-1)
    errors = np.abs(loop.sample["q"] - pose)
    if (excess := errors - sag).max() > _ASTRAY:
        joint, error = robot.joints[excess.argmax()], errors[excess.argmax()]
        words = f"{joint} is still {error:.2f} rad from its first pose, after the soft start."
        raise SafetyStop(trip("range", words, error, "rad", joint))


def straighten(loop: ControlLoop, pose: Floats, limits: Limits) -> Steps:
    """Aim soft servos past a pose until their joints are in it, as training's episodes begin."""
    robot, offsets = loop.robot, np.zeros_like(pose)
    most = np.minimum(robot.peak_torque() / 2 / np.maximum(robot.stiffness(), 1e-9), _ASTRAY)
    askew_at, stride = -np.inf, 2 * _START_SPEED / loop.rate
    for _ in ticks(loop, _STRAIGHTENING_SECONDS):
        errors = limits.nearest(pose) - loop.sample["q"]
        askew_at = loop.t if np.abs(errors).max() > _STRAIGHT else askew_at
        if loop.t - askew_at > _STRAIGHTENING_SECONDS / 10:
            return
        offsets = clipped(offsets + _STRAIGHTENING_RATE / loop.rate * errors, -most, most)
        assert loop.sent is not None
        aim = pose + clipped(offsets + errors, -most, most)
        aim = clipped(aim, loop.sent - stride, loop.sent + stride)
        yield limits.apply(aim[None], loop.sent[None], loop.readings)[0]


def listen_plan(robot: Robot, polled: bool, rate: float | None, seconds: float | None) -> RunPlan:
    """Plan a run that only logs. A device that streams by itself is read at a higher rate."""
    return RunPlan(
        name="listen",
        rate=rate or (usual_rate(robot) if polled else _POLLING_RATE),
        steps=lambda loop, _: ticks(loop, seconds),
        watch=SafetyLimits(patience=_LISTEN_TIMEOUT),
    )


def policy_plan(
    contract: Contract, footing: Footing, command: Command, seconds: float | None, seed: int
) -> RunPlan:
    robot, rate, moves = contract.robot, contract.rate, footing != "shadow"
    controller = Controller(contract)
    share = SHARES[footing]
    if footing == "tethered":
        share = min_torque_fraction(contract, share)
    controller.conditioning.limits = Limits(robot, rate, share, guard_ranges=True)
    # A limb that hangs may need more to be lifted than the policy is allowed.
    lifting, sag = Limits(robot, rate, guard_ranges=True), expected_sag(robot, robot.home)
    tilt = robot.config.safety.tilt
    if tilt is None and robot.floating and robot.config.task.name == "walk":
        tilt = DEFAULT_MAX_TILT
    needed = {"q", *(driver_key(term.kind.reading) for term in contract.terms if term.kind.reading)}

    def steps(loop: ControlLoop, operator: Operator) -> Steps:
        # The first call is slow, and any mistake in the contract should show with torque off.
        controller.step(loop.readings)
        controller.reset()
        if moves and robot.law != "torque":
            yield from soft_start(loop, robot.home, lifting, sag)
        if footing in ("tethered", "free"):
            yield from operator.set_down()
            if robot.floating and robot.law != "torque":
                yield from straighten(loop, robot.home, lifting)
            if robot.config.objects:
                yield from operator.hand_over()
            operator.let_go(footing == "tethered")
        loop.phase, began = Phase.RUNNING, loop.t
        for _ in ticks(loop, seconds):
            loop.noted["command"] = asked = command(loop.t - began)
            observations = controller.observe(loop.readings, asked)
            commands = controller.act(observations)[0]
            loop.noted["a"] = controller.action[0]
            if controller.faulted[0]:
                raise SafetyStop(trip("nan", "The policy's input or output is not a number."))
            if not moves:
                loop.noted |= {command_key(robot): commands, "obs": observations[0]}
            elif robot.law == "torque" and not robot.floating:
                commands = commands * min((loop.t - began) / robot.config.safety.soft_start, 1.0)
            yield commands if moves else None

    shake = partial(limits_for_policy, contract, footing == "suspended", seed) if moves else None
    noted = noted_commands(robot) | {"a": np.zeros(len(contract.joints)), "command": np.zeros(3)}
    return RunPlan(
        name=footing,
        rate=rate,
        steps=steps,
        watch=SafetyLimits(moves=True, tilt=tilt if moves else None, shake=shake),
        needed=sorted(needed | ({"quaternion"} if tilt and moves else set())),
        noted=noted | ({} if moves else {"obs": np.zeros(contract.inputs)}),
        keeps=not moves,
        torque_share=share,
        holds=footing in ("tethered", "free"),
    )


def motion_plan(robot: Robot, motion: Motion, standing: bool = False) -> RunPlan:
    """A motion, checked, and then played open loop through the same filters and limits.

    A `standing` robot is set down in the first pose, and let go.
    """
    (commands, rehearsed), rate = check_motion(robot, motion), motion.rate
    conditioning, by_torque = guarded_conditioning(robot, rate), robot.law == "torque"
    sag = expected_sag(robot, robot.home if by_torque else commands[0])

    crouch = _crouch(robot, conditioning.limits.nearest(commands[0])) if standing else 0.0
    tilt = robot.config.safety.tilt or (DEFAULT_MAX_TILT if standing else None)

    def steps(loop: ControlLoop, operator: Operator) -> Steps:
        if not by_torque:
            yield from soft_start(loop, commands[0], conditioning.limits, sag)
        if standing:
            yield from operator.set_down(crouch)
            operator.let_go(tethered=False)
            yield from ticks(loop, SETTLING_SECONDS)
        memory = {"target": 0 * commands[:1] if loop.sent is None else loop.sent[None]}
        loop.phase, began = Phase.RUNNING, loop.t
        for tick in count():
            # By the clock, so that a missed deadline does not stretch the motion.
            if (row := round((loop.t - began) * rate)) >= len(commands):
                return
            first = np.array([tick == 0])
            readings = conditioning.readings(memory, loop.readings, first)
            yield conditioning.commands(memory, commands[[row]], readings, first)[0]

    watch, name = SafetyLimits(moves=True, tilt=tilt), Path(motion.name).stem
    if not by_torque:
        shake = partial(limits_for_motion, commands, rate)
        watch = replace(watch, shake=shake, amplification=amplification(commands, rehearsed))
    noted, needed = noted_commands(robot), ["q", "quaternion"] if standing else ["q"]
    return RunPlan(name=name, rate=rate, steps=steps, watch=watch, needed=needed, noted=noted)


def _crouch(robot: Robot, pose: Floats) -> float:
    """How much lower the base stands in a pose than at home, m."""
    sim = Simulation(robot, 2)
    sim.reset([robot.home, pose])
    at_home, in_pose = sim.base.position[:, 2]
    return float(at_home - in_pose)
