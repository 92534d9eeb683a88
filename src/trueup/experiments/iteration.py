"""The stored types: iterations, and the tests of each on a robot."""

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
FALL_CODES = ("safety.tilt", "safety.oscillation")
"""The codes of the safety stops that mean that the policy has lost control."""


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """When, with which packages and at which commit an entry was made."""

    time: str
    packages: Mapping[str, str]
    """The version of each package, by name."""
    git: Mapping[str, str | bool] = field(default_factory=dict)
    """The `commit`, and whether the work tree was `dirty`."""


@dataclass(frozen=True, kw_only=True)
class Change:
    """One value that differs between two robots."""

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
    """The tier that ran. For `bringup`, it is the last that was tried."""
    stage: Stage
    driver: str
    simulated: bool
    """Whether the robot was a virtual or an emulated one."""
    passed: bool
    ended: str
    seconds: float = 0.0
    """The time under the policy's control [s]."""
    seed: int
    logs: Files
    findings: tuple[Finding, ...] = ()
    metrics: Metrics = field(default_factory=dict)
    provenance: Provenance


@dataclass(frozen=True, kw_only=True)
class Iteration:
    """One state of the robot's files, and the step that led to it."""

    name: str = ""
    """The name of its folder, as `NNN-title`."""
    parent: str | None = None
    step: Step
    summary: str
    source: str | None = None
    """The iteration that the step took as its input."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The step's options, including its seed."""
    robot: Files
    inputs: Files = field(default_factory=dict)
    """The logs and other files that the step read."""
    hashes: Mapping[str, str]
    """The hash of each aspect, such as `servo model`."""
    changes: Mapping[str, tuple[Change, ...]] = field(default_factory=dict)
    """The changes since the parent, by aspect."""
    findings: tuple[Finding, ...] = ()
    simulated: Metrics = field(default_factory=dict)
    """The metrics of its policy on its model. `rmse` is a fit's error on held-out logs [rad]."""
    warnings: tuple[str, ...] = ()
    by_loop: bool = False
    provenance: Provenance
    tests: tuple[HardwareTest, ...] = ()
    """Its tests. Each is stored in its own file, so that iteration.json never changes."""
    next: str | None = None
    """The advice that `loop` gave when it finished with this iteration."""

    @property
    def number(self) -> int:
        return int(self.name.partition("-")[0])

    @property
    def stage(self) -> Stage:
        """The furthest stage at which it was tested."""
        return max(("simulation", *(test.stage for test in self.tests)), key=STAGES.index)

    @property
    def free_runs(self) -> list[HardwareTest]:
        """Its runs in the free tier. Simulated runs count only if there is no real one."""
        free = [t for t in self.tests if t.stage == "free" and t.seconds]
        runs = [t for t in free if t.command == "run" or t.ended in FALL_CODES]
        return [t for t in runs if not t.simulated] or runs

    @property
    def measured(self) -> dict[str, Statistic]:
        """The metrics over its free runs. A stop for tilt or oscillation counts as a fall."""
        runs, metrics = self.free_runs, {}
        for name in dict.fromkeys(name for run in runs for name in run.metrics):
            each = [(run.metrics[name], run.seconds) for run in runs if name in run.metrics]
            pooled = ratio([x.value * time for x, time in each], [time for _, time in each])
            metrics[name] = pooled if pooled and len(each) > 1 else each[0][0]
        if runs:
            metrics["fall_rate"] = proportion([run.ended in FALL_CODES for run in runs])
        return metrics
