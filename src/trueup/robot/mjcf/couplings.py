"""Joints that have no motor of their own, and follow a driven one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import mujoco

from trueup.arrays import Floats
from trueup.robot.mjcf.actuators import powered_joints
from trueup.robot.mjcf.mechanics import fixed_tendons


@dataclass(frozen=True, kw_only=True)
class Coupling:
    """It holds `stretch` between `low` and `high`. All three are in the follower's unit."""

    follower: str
    driver: str
    sign: float
    """Of the follower's angle in `stretch`: 1 or -1."""
    ratio: float
    """The driver's factor in it."""
    low: float
    high: float
    tendon: int | None = None
    """The id of the limited fixed tendon that makes it..."""
    equality: int | None = None
    """...or else of the joint equality, as a URDF's mimic gives."""

    @property
    def parameter(self) -> str:
        return f"tendon.{self.follower}.slack"

    def stretch(self, driver: Floats, follower: Floats) -> Floats:
        return self.ratio * driver + self.sign * follower

    def ends(self, slack: Floats) -> tuple[Floats, Floats]:
        """A tendon gets longer. An equality has no side that pulls, and gets play both ways."""
        below = 0.5 if self.tendon is None else 0.0
        return self.low - below * slack, self.high + (1 - below) * slack


def find_couplings(model: mujoco.MjModel, joints: Sequence[str]) -> tuple[Coupling, ...]:
    """The linear ones between one of the `joints` and one named joint without a motor."""
    powered = {*joints, "", *(model.joint(joint).name for joint in powered_joints(model))}
    found: dict[str, Coupling] = {}
    for shares, low, high, source in (*_limited_tendons(model), *_equalities(model)):
        named = {model.joint(joint).name: share for joint, share in shares.items() if share}
        drivers, followers = named.keys() & joints, named.keys() - powered
        if len(named) == 2 and len(drivers) == len(followers) == 1:
            driver, follower = drivers.pop(), followers.pop()
            unit = abs(named[follower])
            coupling = Coupling(
                follower=follower,
                driver=driver,
                sign=named[follower] / unit,
                ratio=named[driver] / unit,
                low=low / unit,
                high=high / unit,
                **source,
            )
            found.setdefault(follower, coupling)
    return tuple(found.values())


_Link = tuple[dict[int, float], float, float, dict[str, int]]


def _limited_tendons(model: mujoco.MjModel) -> Iterator[_Link]:
    for name, shares in fixed_tendons(model).items():
        tendon = model.tendon(name).id
        if model.tendon_limited[tendon]:
            low, high = model.tendon_range[tendon].tolist()
            yield shares, low, high, {"tendon": tendon}


def _equalities(model: mujoco.MjModel) -> Iterator[_Link]:
    for at, (first, second) in enumerate(zip(model.eq_obj1id, model.eq_obj2id, strict=True)):
        shift, ratio, *curve = model.eq_data[at, :5].tolist()
        active = model.eq_type[at] == mujoco.mjtEq.mjEQ_JOINT and model.eq_active0[at]
        if active and second >= 0 and not any(curve):
            zeros = model.qpos0[model.jnt_qposadr[[first, second]]].tolist()
            length = zeros[0] + shift - ratio * zeros[1]
            yield {int(first): 1.0, int(second): -ratio}, length, length, {"equality": at}
