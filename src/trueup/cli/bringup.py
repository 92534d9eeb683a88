"""The `trueup bringup` command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import trueup
from trueup.cli import hardware_options as hardware
from trueup.cli import options, output
from trueup.files import BRINGUP

if TYPE_CHECKING:
    from trueup.commissioning.bringup import BringupResult
    from trueup.commissioning.tiers import TierResult

Formats = dict[str, tuple[str, float]]
"""The format string of each measurement, and the factor from SI to the unit that it prints."""
_TIER_FORMATS: dict[str, Formats] = {
    "loop": {"latency_p99": ("latency {:.1f} ms", 1000), "missed_deadlines": ("{:.0f} missed", 1)},
    "rest": {"angle_noise": ("noise {:.2g} mrad", 1000), "gyro_bias": ("gyro {:.2g} rad/s", 1)},
    "frames": {
        "turn_error": ("turns within {:.0f}°", 57.3),
        "tilt": ("level within {:.0f}°", 57.3),
    },
    "joints": {"joints": ("{:.0f} moved", 1), "least_travel": ("by {:.2f} rad or more", 1)},
    "shadow": {"first_torque": ("its first command needs {:.2g} N m", 1)},
}
_RUN_FORMATS: Formats = {
    "greatest_dq": ("up to {:.2g} rad/s", 1),
    "greatest_temperature": ("{:.0f} °C", 1),
}


def bringup(
    robot: options.RobotArgument,
    drivers: hardware.DriverOption,
    tier: Annotated[
        str,
        typer.Option(
            help="The last tier to run: loop, rest, frames, joints, shadow, suspended, tethered "
            "or free."
        ),
    ] = "free",
    resume: Annotated[
        bool, typer.Option("--resume", help="Skip the tiers that have already passed.")
    ] = False,
    torque: hardware.TorqueOption = 0.3,
    stop_file: hardware.StopOption = None,
    faults: hardware.FaultOption = None,
    emulate: hardware.EmulateOption = False,
    real_time: hardware.RealTimeOption = False,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the logs and the tiers' results.")
    ] = BRINGUP,
    settings: options.SetOption = None,
    seed: options.SeedOption = 0,
    trust_code: options.TrustOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Test a robot in tiers, so that wiring faults show before the policy controls it.

    Exits with 1 if a tier fails.
    """
    with output.announcing() as progress:
        result = trueup.bringup(
            options.load(robot, settings, trust_code),
            drivers,
            tier=tier,
            resume=resume,
            torque=torque,
            ask=hardware.ask,
            faults=faults or (),
            emulate=emulate,
            real_time=real_time,
            stop=hardware.stop_file(stop_file),
            out=out,
            seed=seed,
            progress=progress,
        )
    output.print_result(result, as_json, _print_summary)
    raise typer.Exit(int(not result.passed))


def _print_summary(result: BringupResult) -> None:
    rows = [[t.name, "passed" if t.passed else "FAILED", _describe_tier(t)] for t in result.tiers]
    rows += [[x.code.partition(".")[2], "-", f"needs {x.needs}"] for x in result.unchecked]
    output.print_table(rows, left=(0, 1, 2))
    output.print_findings(result.findings)
    verdict = "Passed." if result.passed else "Failed."
    if not result.policy_had_authority:
        verdict += " The policy never had any authority."
    output.print_notes([f"{verdict} Record: {result.record}"])
    output.print_iteration(result.iteration)


def _describe_tier(tier: TierResult) -> str:
    shown = _TIER_FORMATS.get(tier.name, _RUN_FORMATS).items()
    parts = [
        layout.format(factor * tier.measurements[key])
        for key, (layout, factor) in shown
        if key in tier.measurements
    ]
    return ". ".join(filter(None, [", ".join(parts), tier.remark]))
