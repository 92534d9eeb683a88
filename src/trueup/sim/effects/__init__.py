"""Effects: what a real robot does and its MJCF does not say. One a file."""

from trueup.sim.effects.backlash import Backlash
from trueup.sim.effects.base_tilt import BaseTilt
from trueup.sim.effects.bodies import Bodies
from trueup.sim.effects.dc_motor import DcMotor
from trueup.sim.effects.delay import Delay
from trueup.sim.effects.effect import Effect
from trueup.sim.effects.encoder import EncoderOffset
from trueup.sim.effects.friction import Friction
from trueup.sim.effects.obstacle import Obstacle
from trueup.sim.effects.pd import PdServo, TorqueServo
from trueup.sim.effects.profile import TargetProfile
from trueup.sim.effects.target_range import TargetRange

EFFECTS: tuple[type[Effect], ...] = (
    Bodies,
    BaseTilt,
    Obstacle,
    EncoderOffset,
    Delay,
    TargetRange,
    TargetProfile,
    PdServo,
    TorqueServo,
    DcMotor,
    Friction,
    Backlash,
)
"""Within each stage they act in this order."""
