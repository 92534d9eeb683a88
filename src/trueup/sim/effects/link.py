"""Latency that differs from message to message: jitter, and occasional long spikes."""

from collections import deque
from typing import NamedTuple

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.sim.effects.effect import Effect
from trueup.sim.effects.signals import Signals


class _Message(NamedTuple):
    """A change of command in flight. Arrays are (simulations, joints), and times are in steps."""

    change: Floats
    due: Floats
    arrival: Floats
    done: float
    """The latest of all its times."""


class LatencyJitter(Effect):
    """Moves each change of command from when Delay delivers it to when it really arrives.

    Latency has a gamma distribution, which is never negative and has a network's long right
    tail. Its mean is the servos' delay, or the jitter itself where that is greater.
    """

    stream = "Link"
    enabled_by = ("link.jitter", "link.spike_chance")

    def configure(self) -> None:
        values, step = self.values, self.state.timestep
        self._delay = self.servo.delay / step
        self._spike = values["link.spike"] / step
        jitter = values["link.jitter"] / step
        self._jitters = jitter > 1e-9
        jitter = np.where(self._jitters, jitter, 1.0)
        # One message serves all joints, so only the delay that they share can vary.
        self._shared = self._delay.min(axis=1)
        mean = np.maximum(self._shared, jitter)
        self._shape, self._scale = (mean / jitter) ** 2, jitter**2 / mean
        self._now = 0
        self._messages: deque[_Message] = deque()
        self._last_arrival = np.zeros_like(self._delay)

    def reset(self, ids: Ints, signals: Signals) -> None:
        self._last_arrival[ids] = 0.0
        for message in self._messages:
            message.change[ids] = 0.0

    def send(self, command: Floats, previous: Floats) -> None:
        extra = self._jitters * (self.random.gamma(self._shape, self._scale) - self._shared)
        spikes = self.random.random(self.state.count) < self.values["link.spike_chance"]
        due = self._now + self._delay
        arrival = np.maximum(due + (extra + spikes * self._spike)[:, None], self._last_arrival)
        self._last_arrival = arrival.copy()
        done = float(max(due.max(), arrival.max()))
        self._messages.append(_Message(command - previous, due, arrival, done))

    def command(self, signals: Signals) -> None:
        self._now += 1
        while self._messages and self._messages[0].done <= self._now - 1:
            self._messages.popleft()
        for change, due, arrival, _ in self._messages:
            fraction = (self._now - arrival).clip(0, 1) - (self._now - due).clip(0, 1)
            signals.command = signals.command + fraction * change
