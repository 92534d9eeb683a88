"""How much healthy robots differ from their models, and how much faulty ones do.

Each parameter's prior is a sum of normal terms: one for all servos, one for the joints of a role,
such as the knees, and one for each joint. An anomaly is a term that is far larger than usual.
"""

from dataclasses import dataclass

from trueup.optim.variables import PriorTerm


@dataclass(frozen=True)
class Spread:
    """The standard deviations of a quantity, in its unit or as the log of a factor."""

    shared: float
    role: float = 0.0
    own: float = 0.0
    anomaly: float = 1.0
    poor_model: float = 0.0
    """That of every role or joint at once, where the model is poor."""
    least: float = 0.0
    """The least anomaly that matters, if it is not that of its fault's code."""

    def scaled(self, factor: float) -> "Spread":
        return Spread(factor * self.shared, anomaly=factor * self.anomaly)


GAIN = Spread(0.07, 0.02, 0.045, 0.7, poor_model=0.12)
FIRMWARE_GAIN = Spread(0.02, anomaly=0.7)
DAMPING = Spread(0.22, 0.1, 0.1, poor_model=0.5)
FRICTION = Spread(0.35, 0.15, 0.15, poor_model=0.5)
ARMATURE = Spread(0.4, 0.15, anomaly=1.5, poor_model=1.0, least=1.0)
UNSTATED = 0.8
"""The spread between roles of a quantity that the model leaves at 0."""
DELAY, USUAL_DELAY = Spread(0.3, 0.08, anomaly=1.5, poor_model=0.5, least=0.7), 0.004
OFFSET = Spread(0.0, own=0.01, anomaly=0.25, poor_model=0.035)
BACKLASH = Spread(0.005, anomaly=0.08)
LIMIT = Spread(0.05)
FADING = Spread(0.012, anomaly=0.2)
ACTION_SCALE = Spread(0.01, anomaly=0.5)
SUPPLY = Spread(0.15, anomaly=3.0)
"""The supply's resistance, as a fraction of that of all windings in parallel."""
TILT, TILT_WEIGHTS = Spread(0.008, anomaly=0.15), (1.0, 1.0, 0.3)
"""A turn about the vertical changes the direction of gravity only as far as the robot leans."""
GROUND = Spread(0.3)
INERTIA = Spread(0.15, anomaly=0.8)
PAYLOAD, LINK_MASS = Spread(0.03, anomaly=0.2), 0.04
"""The first is a fraction of the robot's mass, and the second of a link's."""
CENTRE = Spread(0.008, anomaly=0.1)
"""That of the whole robot's centre of mass, as a fraction of its height."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Anomaly:
    """A way in which a robot may differ far more from its model than healthy ones do."""

    code: str | None
    """The fault that it is, or None if it is only ever the model's error."""
    terms: tuple[PriorTerm, ...]
    """The healthy spread of each of its components."""
    std: float
    """The standard deviation of each component when it is present."""
    joints: tuple[str, ...] = ()
    unit: float = 1.0
    """Converts a change of the coordinate to the measure of `FaultType.least_size`."""
    least: float = 0.0
    """The least size that matters, if it is not that of its code."""
    weights: tuple[float, ...] = (1.0,)
    """How much each component counts towards that size."""
    probes: tuple[float, ...] = ()
    """Changes at which to try an effect that has no gradient, or costs time, while it is absent."""
