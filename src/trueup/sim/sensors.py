"""What a simulated robot reports to its policy. Nothing here costs anything until it is read."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from mujoco.batch import Batch

from trueup.policy.readings import Readings
from trueup.robot.robot import Robot
from trueup.signals.rotations import inverse, rotate
from trueup.sim.base import BaseState, BodyProbe
from trueup.sim.effects.effect import Effect, hooks
from trueup.sim.effects.signals import Motion, Signals
from trueup.sim.touch import Touch
from trueup.sim.values import Values


class Sensors:
    """Measures the simulations, and passes the result through the effects' `track` and `read`."""

    def __init__(
        self, robot: Robot, batch: Batch, values: Values, effects: Sequence[Effect]
    ) -> None:
        self._robot, self._batch, self._values = robot, batch, values
        self._tracking, self._reading = hooks(effects, "track"), hooks(effects, "read")
        self._tracked: Motion | None = None
        site = robot.config.imu.site
        self._site = None if site is None else batch.model.site(site)

    def track(self) -> None:
        """Follow the IMU through one physics step, if any effect has a memory of its motion."""
        if self._tracking:
            frame = self._frame()
            self._tracked = Motion(frame.quaternion, frame.angular_velocity_body)
            for stage in self._tracking:
                self._tracked = stage(self._tracked)

    def read(self, signals: Signals) -> Readings:
        frame, air = self._frame(), self._values["air.temperature"]
        imu = self._tracked or Motion(frame.quaternion, frame.angular_velocity_body)
        readings = Readings(
            q=signals.angle.copy(),
            dq=signals.speed.copy(),
            quaternion=imu.quaternion,
            gyro_body=imu.gyro_body,
            velocity_body=rotate(inverse(frame.quaternion), frame.velocity_world),
            temperature=np.repeat(air[:, None], len(self._robot.joints), axis=1),
            touch=self._touch.forces() if self._robot.config.touch else None,
        )
        for stage in self._reading:
            readings = stage(readings)
        return readings

    def _frame(self) -> BaseState:
        body = self._probe.state()
        return body if self._site is None else body.shifted(self._site.pos, self._site.quat)

    @cached_property
    def _probe(self) -> BodyProbe:
        body = self._robot.root_body if self._site is None else int(self._site.bodyid[0])
        return BodyProbe(self._batch, body)

    @cached_property
    def _touch(self) -> Touch:
        return Touch(self._robot, self._batch)
