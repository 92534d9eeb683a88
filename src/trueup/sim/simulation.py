"""The Simulation: many copies of one robot, each with its own parameter values."""

from collections.abc import Callable, Mapping
from functools import cached_property

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError
from numpy.typing import ArrayLike

from trueup.arrays import Bools, Floats, Ints
from trueup.errors import TrueupError
from trueup.parallel.threads import cores
from trueup.policy.readings import Readings
from trueup.robot.mjcf.model import quiet_mujoco
from trueup.robot.robot import Robot
from trueup.sim.base import Base, BaseState
from trueup.sim.effects import EFFECTS
from trueup.sim.effects.effect import hooks
from trueup.sim.effects.signals import Signals
from trueup.sim.feet import Feet
from trueup.sim.objects import LooseObjects
from trueup.sim.parameter_batch import ParameterBatch, checked
from trueup.sim.scene import compile_scene
from trueup.sim.sensors import Sensors
from trueup.sim.state import SimState

MAX_BATCH = 128
"""The most simulations in a piece of work that is spread. Fewer would spend longer in Python."""
_THREADED_FROM = 4
_CONVERGED = {"iterations": 8, "ls_iterations": 10}
_BLOW_UPS = [
    int(mujoco.mjtWarning.mjWARN_BADQPOS),
    int(mujoco.mjtWarning.mjWARN_BADQVEL),
    int(mujoco.mjtWarning.mjWARN_BADQACC),
]


class Simulation:
    """A batch of simulations of one robot, with its servos and sensors.

    Joint arrays are (count, joints), in the order of `robot.joints`. Angles are what the
    encoders read, as in a log.

    Args:
        robot: What to simulate.
        count: How many simulations.
        values: Parameter values that differ from the robot's, by name or pattern: one for all
            simulations, or (count,).
        timestep: Physics step, s; the model's own by default.
        seed: Of all noise, jitter and other chance. A reset does not start its draws over.
    """

    def __init__(
        self,
        robot: Robot,
        count: int = 1,
        values: Mapping[str, ArrayLike] | None = None,
        *,
        timestep: float | None = None,
        seed: int = 0,
    ) -> None:
        if count < 1 or (timestep is not None and not 0 < timestep < np.inf):
            raise TrueupError("A Simulation needs a count and a timestep above zero.")
        if seed < 0:
            raise TrueupError(f"A seed cannot be negative, and this one is {seed}.")
        self.robot, self.count, self.seed = robot, count, seed
        self.timestep = timestep or float(robot.model.compiled.opt.timestep)
        self.values = ParameterBatch(robot, count, values or {})
        kinds = [kind for kind in EFFECTS if kind.needed(robot, self.values)]
        self.model = compile_scene(robot, kinds, self.timestep)
        self.batch = Batch(self.model, count, nthread=cores() if count >= _THREADED_FROM else 1)
        self._state = SimState(
            robot=robot,
            model=self.model,
            batch=self.batch,
            values=self.values,
            timestep=self.timestep,
            seed=seed,
        )
        self.dofs, self._positions = self._state.dofs, self._state.positions
        self._qpos, self._qvel, self._applied = map(
            self.batch.bind, ("qpos", "qvel", "qfrc_applied")
        )
        self._damping = self.batch.expand("dof_damping")
        self._failed = np.zeros(count, dtype=bool)
        zeros = np.zeros((count, len(robot.joints)))
        self._signals = Signals(zeros, zeros, None, zeros, zeros, zeros, zeros, zeros)

        self._effects = [kind(self._state) for kind in kinds]
        self._sending, self._commanding, self._forcing, self._sensing = (
            hooks(self._effects, stage) for stage in ("send", "command", "torque", "sense")
        )
        self._nudging = hooks(self._effects, "nudge")
        self._base = Base(self.batch, robot.root_body)
        self._sensors = Sensors(robot, self.batch, self.values, self._effects)
        self.batch.expand("dof_armature")[:, self.dofs] = self.values.servo.armature
        for effect in self._effects:
            effect.configure()
        with quiet_mujoco():
            self.batch.set_const()
        self.reset()

    @property
    def q(self) -> Floats:
        """Joint angles, rad."""
        return self._signals.angle

    @property
    def dq(self) -> Floats:
        """Joint speeds, rad/s."""
        return self._signals.speed

    @property
    def followers(self) -> Floats:
        """Angles of the joints that follow a driven one, rad, (count, couplings)."""
        return self._sensors.followers()

    @property
    def torque(self) -> Floats:
        """The motors' torques over the last step, N m."""
        return self._signals.torque

    @property
    def tick(self) -> float:
        """The duration of the last `step`, in [s]. It is 0 after a reset."""
        return self._state.tick

    @tick.setter
    def tick(self, seconds: float) -> None:
        self._state.tick = seconds

    @property
    def base(self) -> BaseState:
        """The true state of the root body."""
        return self._base.state()

    @property
    def ground_height(self) -> float:
        """The ground's z under the robot's starting place, m; 0 if there is no ground."""
        return self._base.floor.height

    @property
    def can_lie_down(self) -> bool:
        """Whether the root body has a shape that collides with the ground."""
        return self._base.can_lie_down

    @property
    def diverged(self) -> Bools:
        """Which simulations have blown up since their reset, (count,). Their state is void."""
        return self._failed | self.batch.warning[:, _BLOW_UPS, 1].any(axis=1)

    def reset(
        self,
        q: ArrayLike | None = None,
        dq: ArrayLike = 0.0,
        *,
        attitude: ArrayLike | None = None,
        earlier_commands: Floats | None = None,
        spin_world: Floats | None = None,
    ) -> None:
        """Restart every simulation. A free base starts at rest, just touching the ground.

        Args:
            q: Joint angles, rad; the robot's home by default.
            dq: Joint speeds, rad/s.
            attitude: A free base's orientation, wxyz, (count, 4); the home keyframe's by default.
            earlier_commands: The commands of the steps before now, (steps, count, joints), which
                delays still hold. By default the robot has been told to stay where it is.
            spin_world: A free base's angular velocity, rad/s, (count, 3). With it the robot starts
                in mid-stride: the base moves so that its lowest shape does not slip.
        """
        ids: Ints = np.arange(self.count)
        self._moving: Ints | None = None
        signals, servo = self._signals, self.values.servo
        signals.torque = np.zeros_like(signals.torque)
        self._damping[:, self.dofs] = self.values.servo.damping
        for effect in self._effects:
            effect.restore()
        with quiet_mujoco():
            self.batch.reset(keyframe=0, stage=mujoco.mjtStage.mjSTAGE_NONE)
            angles = self._joint_array(self.robot.home if q is None else q, "q")
            self._qpos[:, self._positions] = (angles - servo.offset) / servo.gear
            self._qvel[:, self.dofs] = self._joint_array(dq, "dq") / servo.gear
            self._place(attitude, ids)
            if spin_world is not None:
                self._base.turn(0 * spin_world, spin_world)
                self._base.grip()
            self._failed[:] = False
            self._guarded(self.batch.forward)
        self._sense()
        resting = 0 * angles if self.robot.law == "torque" else angles
        signals.command = resting if earlier_commands is None else earlier_commands[0]
        for effect in self._effects:
            effect.reset(ids, signals)
        for command in () if earlier_commands is None else earlier_commands:
            signals.command, signals.powered = command, None
            for stage in self._commanding:
                stage(signals)
        self._sent = np.array(resting if earlier_commands is None else earlier_commands[-1])
        self.tick = 0.0
        self._sensors.restart(ids)

    def restart(self, ids: Ints, q: Floats, attitude: Floats | None) -> None:
        """Put some simulations at rest in new poses, as `reset` does, while the others run on."""
        signals, servo = self._signals, self.values.servo
        with quiet_mujoco():
            self.batch.reset(ids, keyframe=0, stage=mujoco.mjtStage.mjSTAGE_NONE)
            poses = self._qpos[ids]
            poses[:, self._positions] = (q - servo.offset[ids]) / servo.gear[ids]
            self._qpos[ids] = poses
            self._place(attitude, ids)
            self._failed[ids] = False
            self._guarded(self.batch.forward, ids)
        self._sense()
        signals.torque, signals.command = signals.torque.copy(), np.array(signals.command)
        signals.torque[ids] = 0.0
        self._sent[ids] = signals.command[ids] = 0 * q if self.robot.law == "torque" else q
        for effect in self._effects:
            effect.reset(ids, signals)
        self._sensors.restart(ids)

    def take_over(self, other: "Simulation", earlier_commands: Floats) -> None:
        """Go on from the motion of a Simulation of the same robot that has other values."""
        self.reset(other.q, earlier_commands=earlier_commands)
        self._qpos[:], self._qvel[:] = other._qpos, other._qvel
        with quiet_mujoco():
            self._guarded(self.batch.forward)
        self._sense()
        self._signals.torque, self.tick = other.torque, other.tick
        if self._signals.temperature is not None and other._signals.temperature is not None:
            self._signals.temperature[:] = other._signals.temperature
        earlier = {type(effect): effect for effect in other._effects}
        for effect in self._effects:
            if type(effect) in earlier:
                effect.take_over(earlier[type(effect)])
        self._sensors.restart(np.arange(self.count))

    def read(self) -> Readings:
        """What the sensors report now, flaws included. Call it once a control tick.

        `touch`, like `torque`, is the force that acted over the last physics step.
        """
        return self._sensors.read(self._signals)

    def push(self, velocity_world: ArrayLike) -> None:
        """Add to the velocity of a free base, m/s, (count, 3)."""
        self._base.push(velocity_world)

    def step(self, command: ArrayLike, steps: int = 1, *, powered: ArrayLike | None = None) -> None:
        """One control tick: send a command as one message, and hold it for some physics steps.

        Args:
            command: Target angles, rad; under the torque law, N m.
            steps: How many steps of `timestep`.
            powered: Which servos have torque on; all by default.
        """
        commands = self._joint_array(command, "command").copy()
        switches = None if powered is None else self._joint_array(powered, "powered")
        for stage in self._sending:
            stage(commands, self._sent)
        self._sent, self.tick = commands, steps * self.timestep
        with quiet_mujoco():
            for _ in range(steps):
                self.advance(commands, switches)

    def advance(self, command: Floats, powered: Floats | None = None) -> None:
        """One unchecked step for replay, without the link. Call it inside `quiet_mujoco`."""
        signals = self._signals
        signals.command, signals.powered = command, powered
        for stage in self._commanding:
            stage(signals)
        for stage in self._forcing:
            stage(signals)
        # Torque that falls with speed goes in as joint damping, which MuJoCo treats implicitly.
        self._damping[:, self.dofs] = self.values.servo.damping + signals.motor_damping
        self._applied[:, self.dofs] = signals.torque + signals.motor_damping * signals.motor_speed
        if signals.extra_torque is not None:
            self._applied[:, self.dofs] += signals.extra_torque
        self.coast()
        self._sense()
        self._sensors.track()

    def coast(self) -> None:
        """For replay: one step of the physics alone, under the forces that the batch has."""
        self._guarded(self.batch.step, self._moving)

    def freeze(self, frozen: Bools) -> None:
        """Spend no more physics on some simulations, (count,), until a `reset`."""
        self._moving = np.flatnonzero(~frozen) if frozen.any() else None

    def converge(self) -> None:
        """Let the solver finish. Models for training often cut it short, as no real robot does."""
        for option, least in _CONVERGED.items():
            np.maximum(setting := self.batch.expand(f"opt.{option}"), least, out=setting)

    def nudge(self, q: Floats, dq: Floats, turn_world: Floats, spin_world: Floats) -> None:
        """For replay: add to the joints' angles and speeds, and to a free base's, (count, 3)."""
        q, dq = q / self.values.servo.gear, dq / self.values.servo.gear
        self._qpos[:, self._positions] += q
        self._qvel[:, self.dofs] += dq
        for stage in self._nudging:
            stage(q, dq)
        self._base.turn(turn_world, spin_world)
        self._sense()

    @cached_property
    def feet(self) -> Feet:
        """The parts on which the robot stands in its home pose."""
        return Feet(self.robot, self.batch, self._base.floor)

    @property
    def objects(self) -> LooseObjects:
        """Those of robot.toml, if the robot is `with_objects`."""
        return self._state.objects

    def _place(self, attitude: ArrayLike | None, ids: Ints) -> None:
        for effect in self._effects:
            effect.place(ids)
        self._base.place(attitude, ids)

    def _sense(self) -> None:
        signals = self._signals
        signals.angle = self._qpos[:, self._positions].copy()
        signals.speed = signals.motor_speed = self._qvel[:, self.dofs].copy()
        for stage in self._sensing:
            stage(signals)

    def _guarded(self, call: Callable[[Ints | None], None], ids: Ints | None = None) -> None:
        try:
            call(ids)
        except SimulationError as error:
            self._failed[error.ids] = True

    def _joint_array(self, value: ArrayLike, name: str) -> Floats:
        return checked(value, name, (self.count, len(self.robot.joints)), "joints")
