"""Joints that have no motor of their own, and follow a driven one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import mujoco

from trueup.arrays import Floats
from trueup.robot.mjcf.actuators import powered_joints
from trueup.robot.mjcf.mechanics import fixed_tendons


@dataclass(frozen=True, kw_only=True)
class Coupling:
    """A linear constraint that keeps `stretch` between `low` and `high`, in the follower's unit."""

    follower: str
    driver: str
    sign: float
    """The follower's coefficient in `stretch`, which is 1 or -1."""
    ratio: float
    """The driver's coefficient in `stretch`."""
    low: float
    high: float
    tendon: int | None = None
    """The id of the limited fixed tendon that makes the coupling, if one does."""
    equality: int | None = None
    """The id of the joint equality that makes it otherwise, as for a URDF's mimic."""

    @property
    def parameter(self) -> str:
        """The name of its slack parameter."""
        return f"tendon.{self.follower}.slack"

    def stretch(self, driver: Floats, follower: Floats) -> Floats:
        """Compute the constrained length from the joints' angles in [rad], of any one shape."""
        return self.ratio * driver + self.sign * follower

    def ends(self, slack: Floats) -> tuple[Floats, Floats]:
        """Return the limits with `slack`, which lengthens a tendon or widens an equality."""
        below = 0.5 if self.tendon is None else 0.0
        return self.low - below * slack, self.high + (1 - below) * slack


def find_couplings(model: mujoco.MjModel, joints: Sequence[str]) -> tuple[Coupling, ...]:
    """Find the linear couplings between one of the `joints` and one named passive joint."""
    powered = {*joints, "", *(model.joint(joint).name for joint in powered_joints(model))}
    found: dict[str, Coupling] = {}
    for coefficients, low, high, source in (*_limited_tendons(model), *_equalities(model)):
        named = {
            model.joint(joint).name: factor for joint, factor in coefficients.items() if factor
        }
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


_Constraint = tuple[dict[int, float], float, float, dict[str, int]]


def _limited_tendons(model: mujoco.MjModel) -> Iterator[_Constraint]:
    for name, coefficients in fixed_tendons(model).items():
        tendon = model.tendon(name).id
        if model.tendon_limited[tendon]:
            low, high = model.tendon_range[tendon].tolist()
            yield coefficients, low, high, {"tendon": tendon}


def _equalities(model: mujoco.MjModel) -> Iterator[_Constraint]:
    for at, (first, second) in enumerate(zip(model.eq_obj1id, model.eq_obj2id, strict=True)):
        shift, ratio, *curve = model.eq_data[at, :5].tolist()
        active = model.eq_type[at] == mujoco.mjtEq.mjEQ_JOINT and model.eq_active0[at]
        if active and second >= 0 and not any(curve):
            zeros = model.qpos0[model.jnt_qposadr[[first, second]]].tolist()
            length = zeros[0] + shift - ratio * zeros[1]
            yield {int(first): 1.0, int(second): -ratio}, length, length, {"equality": at}
