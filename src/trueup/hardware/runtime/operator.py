"""Whoever stands at the robot: a person who is asked, or a virtual one who needs no prompts."""

import threading
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from trueup.arrays import Floats
from trueup.errors import TrueupError, listing
from trueup.hardware.virtual.fixture import ALOFT
from trueup.hardware.virtual.robot import VirtualRobot
from trueup.robot.directions import describe_motion
from trueup.robot.robot import Robot
from trueup.signals.rotations import compose, from_rotation_vector

Ask = Callable[[str], str]
"""Shows a question, and waits for its answer, as `input` does."""
Sight = Literal["as described", "opposite", "another", "nothing"]
_SIGHTS: dict[str, Sight] = {"y": "as described", "o": "opposite", "a": "another", "n": "nothing"}
_HANDLING_SECONDS, _PAUSE, _VISIBLE = 0.8, 0.2, 0.03


@dataclass(frozen=True)
class HoldPose:
    """A way to hold a free base, from its upright pose in the air."""

    words: str
    tilt: tuple[float, float] = (0.0, 0.0)
    """About its own x and y, rad."""
    heading: float = 0.0
    ahead: float = 0.0
    """Along that heading, m."""

    @property
    def turn(self) -> Floats:
        heading, tilt = map(from_rotation_vector, np.array([[0, 0, self.heading], [*self.tilt, 0]]))
        return compose(heading, tilt)


class Operator:
    """Its generators yield once a tick until they are done, so that the loop never waits."""

    def __init__(self, robot: Robot, ask: Ask | None) -> None:
        self._robot, self._ask = robot, ask

    def handle(self, handling: HoldPose) -> Iterator[None]:
        yield from self._answer(lambda: f"{handling.words} Then press Enter. ")

    def set_down(self, crouch: float = 0.0) -> Iterator[None]:
        """A person has it on the ground already. `crouch` is how much lower than at home, m."""
        yield from ()

    def hand_over(self) -> Iterator[None]:
        """With no way to ask, a person has had the soft start to do it in."""
        names = listing(self._robot.config.objects)
        yield from self._answer(lambda: f"Put {names} in place. Then press Enter. ")

    def let_go(self, tethered: bool) -> None:
        """A person sees when to."""

    def look_at(self, joint: int) -> Iterator[None]:
        yield from self._answer(lambda: f"Watch {self._robot.joints[joint]}, and press Enter. ")

    def sight(self, joint: int, sign: float, q: Floats) -> Generator[None, None, Sight]:
        """What was seen to move since `look_at`, when a joint was driven one way."""

        def question() -> str:
            return (
                f"It should have moved so: it {describe_motion(self._robot, joint, sign, q)}.\n"
                "Did it? y: yes, o: the opposite way, a: another joint, n: nothing moved. "
            )

        while (key := (yield from self._answer(question)).strip().lower()[:1]) not in _SIGHTS:
            pass
        return _SIGHTS[key]

    def _answer(self, question: Callable[[], str]) -> Generator[None, None, str]:
        ask, answers = self._ask, list[str | Exception]()
        if ask is None:
            return ""

        def wait() -> None:
            try:
                answers.append(ask(question()))
            except Exception as error:
                answers.append(error)

        threading.Thread(target=wait, daemon=True).start()
        while not answers:
            yield
        if isinstance(answers[0], EOFError):
            raise TrueupError("Bring-up needs a person's answers, and its input has ended.")
        if isinstance(answers[0], Exception):
            raise answers[0]
        return answers[0]


class VirtualOperator(Operator):
    """It sees the VirtualRobot's true motion, as a person sees the robot's."""

    def __init__(self, machine: VirtualRobot) -> None:
        self._machine, self._support = machine, machine.support

    def handle(self, handling: HoldPose) -> Iterator[None]:
        way = np.array([np.cos(handling.heading), np.sin(handling.heading), 0.0])
        shift = handling.ahead * way + [0.0, 0.0, ALOFT * self._support.height]
        yield from self._carry(shift, handling.turn)

    def set_down(self, crouch: float = 0.0) -> Iterator[None]:
        yield from self._carry(np.array([0.0, 0.0, -crouch]), np.array([1.0, 0.0, 0.0, 0.0]))

    def hand_over(self) -> Iterator[None]:
        self._machine.give_objects()
        yield

    def let_go(self, tethered: bool) -> None:
        with self._machine.lock:
            self._support.let_go(tethered)

    def look_at(self, joint: int) -> Iterator[None]:
        self._before = self._machine.sim.q[0]
        yield from ()

    def sight(self, joint: int, sign: float, q: Floats) -> Generator[None, None, Sight]:
        yield
        moved = self._machine.sim.q[0] - self._before
        if np.abs(moved).max() < _VISIBLE:
            return "nothing"
        if np.abs(moved).argmax() != joint:
            return "another"
        return "as described" if sign * moved[joint] > 0 else "opposite"

    def _carry(self, shift: Floats, turn: Floats) -> Iterator[None]:
        machine = self._machine
        with machine.lock:
            self._support.carry(shift, turn, _HANDLING_SECONDS)
        done = machine.time + (_HANDLING_SECONDS + _PAUSE) * machine.robot.floating
        while machine.catch_up() < done:
            yield


def operator_for(robot: Robot, machine: VirtualRobot | None, ask: Ask | None = None) -> Operator:
    return Operator(robot, ask) if machine is None else VirtualOperator(machine)
