"""One run of the loop on a connected robot, with its log and the configuration beside it."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from functools import cached_property
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Literal

import tomlkit

from trueup.errors import TrueupError
from trueup.findings import Finding
from trueup.hardware.recording.recorder import Recorder
from trueup.hardware.runtime.bringup_log import Hashes, hashes_of
from trueup.hardware.runtime.command_sources import RunPlan
from trueup.hardware.runtime.connection import Connection, DriverSpec
from trueup.hardware.runtime.control_loop import ControlLoop, Timing
from trueup.hardware.runtime.operator import Ask, operator_for
from trueup.hardware.runtime.realtime import Scheduling, caught_signals, real_time
from trueup.hardware.runtime.safety import SafetyMonitor
from trueup.policy.calibration import Sample
from trueup.progress import Progress, silent
from trueup.redaction import without_folders
from trueup.robot.load import changed_values
from trueup.robot.robot import Robot
from trueup.to_json import plain_data

FORMAT = 1
_HEARTBEAT_WAIT = 30.0
_OF_A_TIMEOUT = 0.8
"""The share of the servos' time-out that a tick may take. The rest is for jitter."""


@dataclass(frozen=True, kw_only=True)
class RunResult:
    passed: bool
    """Whether it ran, and no guard tripped."""
    ended: str
    """`done`, `refused`, a signal's name, or the code of the guard that tripped.

    Beside a log it may also be `error`, for an exception.
    """
    findings: tuple[Finding, ...]
    damped: bool | None = None
    """Whether the servos were put in damping mode; None if torque was never on."""
    seconds: float = 0.0
    log: Path | None = None
    log_is_whole: bool = True
    """False if a full or slow disk lost rows."""
    timing: Timing | None = None
    scheduling: Scheduling | None = None
    """None in simulated time."""
    hashes: Hashes
    iteration: str | None = None
    """The one in the project's record that it tested, if there is one."""
    warnings: tuple[str, ...] = ()
    history: list[Sample] = field(default_factory=list, repr=False, metadata={"json": False})


@dataclass(frozen=True, eq=False, kw_only=True)
class Session:
    """What all the runs of one command share."""

    robot: Robot
    hookup: DriverSpec
    out: Path
    settings: Mapping[str, object]
    """The command's own, for the record."""
    mcap: bool = False
    live: bool = False
    stop: Callable[[], bool] | None = None
    heartbeat: Callable[[], bool] | None = None
    ask: Ask | None = None
    progress: Progress = silent
    logs: list[Path] = field(default_factory=list)
    """Those that it has written."""

    @cached_property
    def hashes(self) -> Hashes:
        return hashes_of(self.robot, self.hookup.identity)

    def run(self, connection: Connection, plan: RunPlan) -> RunResult:
        robot, clock, hashes = self.robot, connection.clock, self.hashes
        lapse = connection.driver.command_timeout if plan.watch.moves else None
        _check_rate(plan.rate, lapse)
        loop = ControlLoop(robot, connection.driver, clock, plan.rate, dict(plan.noted), plan.keeps)
        watch = replace(plan.watch, stop=self.stop or plan.watch.stop, heartbeat=self.heartbeat)
        guards, losses = SafetyMonitor(robot, plan.rate, watch), list[str]()
        steps = plan.steps(loop, operator_for(robot, connection.machine, self.ask))
        if connection.machine:
            connection.machine.take_objects(tracked=plan.holds)
        self._await_heartbeat(connection)
        columns = loop.listen(plan.needed)
        for warning in (warnings := guards.blind_spots(loop.sample)):
            self.progress(warning, 0.0)
        self.logs.append(path := self._describe(plan, hashes))
        with ExitStack() as stack:
            signals = stack.enter_context(caught_signals(loop.break_if_hung))
            notes = {"start": f"{loop.start:.6f}", "calibration": loop.calibration.fingerprint}
            followers = stack.enter_context(ExitStack())
            with _removed_on_failure(path):
                recorder = Recorder(path, columns, notes)
            stack.callback(lambda: losses.extend(filter(None, [recorder.close()])))
            timely = real_time() if connection.real_time else nullcontext()
            scheduling = stack.enter_context(timely)
            self.progress(f"Logging to {path}. {scheduling.words() if scheduling else ''}", 0.0)
            self._follow(followers, path, warnings)
            found, failure = None, None
            try:
                found = loop.run(steps, guards, recorder.add, lambda: bool(signals))
            except Exception as error:
                failure = error
        warnings += losses
        if lapse and loop.damped is not None:
            warnings += _lapse_warnings(loop.timing(), lapse)
        if loop.damped is False:
            warnings.append(f"Damping mode is not confirmed, so cut the power. {loop.undamped}")
        result = RunResult(
            passed=found is None and failure is None and loop.damped is not False,
            ended="error" if failure else found.code if found else next(iter(signals), "done"),
            findings=(replace(found, logs=(path.stem,)),) if found else (),
            damped=loop.damped,
            seconds=loop.t,
            log=path,
            log_is_whole=not losses,
            timing=loop.timing(),
            scheduling=scheduling,
            hashes=hashes,
            warnings=tuple(warnings),
            history=loop.history,
        )
        _add_outcome(path.with_suffix(".toml"), result)
        if failure and loop.damped is False:
            raise TrueupError(f"{warnings[-1]} The run ended on {failure!r}.") from failure
        if failure:
            raise failure
        return result

    def _await_heartbeat(self, connection: Connection) -> None:
        clock = connection.clock
        if self.heartbeat is None or self.heartbeat():
            return
        self.progress("Waiting for the dead-man switch.", 0.0)
        end = clock.now() + _HEARTBEAT_WAIT
        while not self.heartbeat():
            if clock.now() > end:
                raise TrueupError(f"No heartbeat came in {_HEARTBEAT_WAIT:g} s, so nothing moved.")
            clock.sleep_until(clock.now() + 0.02)

    def _follow(self, followers: ExitStack, path: Path, warnings: list[str]) -> None:
        if self.mcap:
            from trueup.hardware.recording.mcap_log import written

            pictures: Literal["rendered", "real"] = "rendered" if self.hookup.simulated else "real"
            followers.enter_context(written(path, self.robot, pictures=pictures, warnings=warnings))
        if self.live:
            from trueup.hardware.recording.live import shown

            followers.enter_context(shown(path, warnings))

    def _describe(self, plan: RunPlan, hashes: Hashes) -> Path:
        """Write the configuration under a new name. Returns the path for its log."""
        robot, now = self.robot, datetime.now().astimezone()
        description = {
            "format": FORMAT,
            "version": version("trueup"),
            "time": now.isoformat(timespec="seconds"),
            "robot": robot.name,
            "driver": self.hookup.name,
            "simulated": self.hookup.simulated,
            "plan": plan.name,
            "rate": plan.rate,
            "settings": _without_none(plain_data(self.settings)),
            "hashes": asdict(hashes),
            "config": robot.config.model_dump(mode="json", exclude_defaults=True),
            "set": changed_values(robot),
        }
        text = tomlkit.dumps(without_folders(description, robot.folder))
        stem = f"{now:%Y%m%d-%H%M%S}-{robot.name[:40]}-{self.hookup.name}-{plan.name[:40]}"
        stems = (re.sub(r"[^\w-]", "_", stem) + f"-{n}" * (n > 1) for n in count(1))
        try:
            self.out.mkdir(parents=True, exist_ok=True)
            for path in (self.out / f"{each}.csv" for each in stems):
                with suppress(FileExistsError):
                    path.touch(exist_ok=False)
                    break
            with _removed_on_failure(path):
                path.with_suffix(".toml").write_text(text, "utf-8", "replace")
        except OSError as error:
            raise TrueupError(
                f"{self.out}: cannot be written ({error.strerror}), so nothing moved."
            ) from error
        return path


def _check_rate(rate: float, timeout: float | None) -> None:
    if timeout and rate < (least := 1 / (_OF_A_TIMEOUT * timeout)) - 1e-6:
        raise TrueupError(
            f"The motors go limp {1000 * timeout:g} ms after a command, so the loop needs "
            f"{least:.3g} Hz or more, not {rate:g}. Raise the rate; or store a longer time-out in "
            "the motors, and state it as the driver's `command_timeout`. Nothing has moved."
        )


def _lapse_warnings(timing: Timing, timeout: float) -> list[str]:
    limp = f"The motors go limp {1000 * timeout:g} ms after a command"
    warnings = [f"{limp}, so damping has ended with the run."]
    if 1 / timing.rate + timing.latency_worst > timeout:
        late = f"{1000 * timing.latency_worst:.0f} ms"
        warnings.append(f"{limp}, and one came {late} late, so the torque may have dropped out.")
    return warnings


@contextmanager
def _removed_on_failure(log: Path) -> Iterator[None]:
    """An empty log would make its whole folder unreadable."""
    try:
        yield
    except BaseException:
        for path in (log, log.with_suffix(".toml")):
            path.unlink(missing_ok=True)
        raise


def _add_outcome(path: Path, result: RunResult) -> None:
    """A file without one is of a run that was killed, or that filled the disk."""
    outcome = _without_none(without_folders(plain_data(result)))
    del outcome["hashes"], outcome["log"]
    draft = path.with_name(f".{path.name}")
    with suppress(OSError):
        try:
            text = path.read_text("utf-8") + "\n" + tomlkit.dumps({"outcome": outcome})
            draft.write_text(text, "utf-8", "replace")
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _without_none(data: dict[str, object]) -> dict[str, object]:
    """TOML has no null."""

    def cleaned(value: object) -> object:
        if isinstance(value, list):
            return [cleaned(each) for each in value]
        return _without_none(value) if isinstance(value, dict) else value

    return {key: cleaned(value) for key, value in data.items() if value is not None}


def check_positive(**numbers: float | None) -> None:
    for name, number in numbers.items():
        if number is not None and not 0 < number < float("inf"):
            raise TrueupError(f"--{name} must be above 0, not {number:g}.")
