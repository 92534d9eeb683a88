"""What the record holds: iterations, and the tests of each on a robot."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from trueup.findings import Finding
from trueup.signals.statistics import Statistic, proportion, ratio

Stage = Literal["simulation", "hardware in the loop", "constrained", "free"]
STAGES: tuple[Stage, ...] = get_args(Stage)
Step = Literal["start", "edit", "fit", "calibrate", "correct", "train"]
Files = Mapping[str, str]
"""SHA-256 hashes, by relative path."""
Metrics = Mapping[str, Statistic]
FALLS = ("safety.tilt", "safety.oscillation")
"""The guards that end a run because the policy has lost control."""


@dataclass(frozen=True, kw_only=True)
class Provenance:
    time: str
    packages: Mapping[str, str]
    """Versions, by name."""
    git: Mapping[str, str | bool] = field(default_factory=dict)
    """`commit`, and whether the work tree was `dirty`."""


@dataclass(frozen=True, kw_only=True)
class Change:
    key: str
    """A parameter's name or pattern, or a key of robot.toml."""
    before: Any = None
    after: Any = None
    unit: str = ""


@dataclass(frozen=True, kw_only=True)
class HardwareTest:
    """One `run` or `bringup` of an iteration."""

    command: Literal["run", "bringup"]
    tier: str
    """For `bringup`, the last that was tried."""
    stage: Stage
    driver: str
    simulated: bool
    """Whether the robot was a virtual or an emulated one."""
    passed: bool
    ended: str
    seconds: float = 0.0
    """Under the policy's control."""
    seed: int
    logs: Files
    findings: tuple[Finding, ...] = ()
    metrics: Metrics = field(default_factory=dict)
    provenance: Provenance


@dataclass(frozen=True, kw_only=True)
class Iteration:
    """One state of the robot's files, and the step that led to it."""

    name: str = ""
    """`NNN-words`: that of its folder."""
    parent: str | None = None
    step: Step
    summary: str
    source: str | None = None
    """The iteration that the step took as its input."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The step's own, with its seed."""
    robot: Files
    inputs: Files = field(default_factory=dict)
    """The logs and other files that the step read."""
    hashes: Mapping[str, str]
    """By aspect, such as `servo model`."""
    changes: Mapping[str, tuple[Change, ...]] = field(default_factory=dict)
    """Since the parent, by aspect."""
    findings: tuple[Finding, ...] = ()
    simulated: Metrics = field(default_factory=dict)
    """Of its policy on its model; `rmse` is that of a fit, on held-out logs."""
    warnings: tuple[str, ...] = ()
    by_loop: bool = False
    provenance: Provenance
    tests: tuple[HardwareTest, ...] = ()
    """Each is a file of its own, so that an iteration's never changes."""
    next: str | None = None
    """What `loop` said to do, once it was done with this iteration."""

    @property
    def number(self) -> int:
        return int(self.name.partition("-")[0])

    @property
    def stage(self) -> Stage:
        """The furthest at which it was tested."""
        return max(("simulation", *(test.stage for test in self.tests)), key=STAGES.index)

    @property
    def walks(self) -> list[HardwareTest]:
        """Its free runs. Those of a real robot put any of a virtual one aside."""
        free = [t for t in self.tests if t.stage == "free" and t.seconds]
        runs = [t for t in free if t.command == "run" or t.ended in FALLS]
        return [t for t in runs if not t.simulated] or runs

    @property
    def measured(self) -> dict[str, Statistic]:
        """Metrics over its free runs. One that a guard of balance ended counts as a fall."""
        runs, figures = self.walks, {}
        for name in dict.fromkeys(name for run in runs for name in run.metrics):
            each = [(run.metrics[name], run.seconds) for run in runs if name in run.metrics]
            pooled = ratio([x.value * time for x, time in each], [time for _, time in each])
            figures[name] = pooled if pooled and len(each) > 1 else each[0][0]
        if runs:
            figures["fall_rate"] = proportion([run.ended in FALLS for run in runs])
        return figures
