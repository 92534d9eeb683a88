"""The `trueup run` command."""

from typing import Annotated

import typer

import trueup
from trueup.cli import hardware_options as hardware
from trueup.cli import options, output
from trueup.files import BRINGUP, LOGS


def run(
    robot: options.RobotArgument,
    drivers: hardware.DriverOption,
    tier: Annotated[str, typer.Option(help="shadow, suspended, tethered or free.")] = "free",
    command: Annotated[
        str | None,
        typer.Option(
            metavar="VX,VY,WZ", help="In m/s and rad/s, the task's own values, or random."
        ),
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option(metavar="S", help="The duration. Default: until Ctrl-C, or 20 if simulated."),
    ] = None,
    override: Annotated[
        str | None,
        typer.Option(metavar="REASON", help="Run without a passed bring-up, and log the reason."),
    ] = None,
    stop_file: hardware.StopOption = None,
    dead_man: hardware.DeadManOption = False,
    live: hardware.LiveOption = False,
    mcap: hardware.McapOption = False,
    faults: hardware.FaultOption = None,
    emulate: hardware.EmulateOption = False,
    real_time: hardware.RealTimeOption = False,
    out: hardware.LogsOption = LOGS,
    bringup: hardware.RecordOption = BRINGUP,
    settings: options.SetOption = None,
    seed: options.SeedOption = 0,
    trust_code: options.TrustOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Run the policy on the robot within safety limits, log it, and end in damping mode.

    Exits with 1 if bring-up has not passed, or if a safety limit stops it.
    """
    with output.announcing() as progress, hardware.dead_man(dead_man) as heartbeat:
        result = trueup.run(
            options.load(robot, settings, trust_code),
            drivers,
            tier=tier,
            command=command if command in (None, "random") else command.split(","),  # type: ignore[arg-type]
            seconds=seconds,
            override=override,
            faults=faults or (),
            emulate=emulate,
            real_time=real_time or live or dead_man,
            stop=hardware.stop_file(stop_file),
            heartbeat=heartbeat,
            mcap=mcap,
            live=live,
            out=out,
            bringup=bringup,
            seed=seed,
            progress=progress,
        )
    hardware.finish(result, as_json)
