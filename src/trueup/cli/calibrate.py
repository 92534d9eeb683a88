"""The `trueup calibrate` command."""

from collections.abc import Iterator, Sequence
from math import degrees
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import trueup
from trueup.cli import options, output

if TYPE_CHECKING:
    from trueup.calibration.imu import ImuEstimate, Sensor
    from trueup.calibration.joints import JointsEstimate
    from trueup.calibration.touch import TouchEstimate

_INSTRUCTIONS = """\
With torque off, hold the robot in its home pose. Start `trueup record`, and wait 2 s.
Then take the joints one at a time, in this order, holding the others still. {move}
"""
_MOVE_BY_STOPS = {
    False: "Move each by 20° or more\nas it says here, and back to the home pose, but not past it.",
    True: "Move each as it says here\nto its stop, then to the other, pausing at each, and back.",
}


def calibrate(
    kind: Annotated[str, typer.Argument(metavar="imu|joints|touch", help="What to calibrate.")],
    logs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="LOGS...",
            help="Files, folders or glob patterns. Without any, `joints` says how to record one.",
        ),
    ] = None,
    robot: Annotated[
        str | None, typer.Option("--robot", metavar="ROBOT", help="The robot that made the logs.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the result; with --robot, as a twin."),
    ] = None,
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", help="The sample rate of a log without times.")
    ] = None,
    gravity: Annotated[
        float | None, typer.Option(metavar="G", help="imu: the local gravity. Default: 9.80665.")
    ] = None,
    upright: Annotated[
        bool, typer.Option("--upright", help="imu: the first pose is upright, the next nose down.")
    ] = False,
    faces: Annotated[
        bool, typer.Option("--faces", help="imu: every pose is on a square face of the base.")
    ] = False,
    stops: Annotated[
        bool, typer.Option("--stops", help="joints: each was swept between its hard stops.")
    ] = False,
    force: options.ForceOption = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Calibrate an IMU, the joints' signs and zeros, or touch pads."""
    from trueup.calibration.joints import JointsEstimate
    from trueup.calibration.touch import TouchEstimate

    if kind == "joints" and robot is not None and not logs and out is None:
        _print_instructions(robot, stops, as_json)
        return
    with output.working() as progress:
        progress("Calibrating", 0.0)
        result = trueup.calibrate(
            kind,
            logs or [],
            robot=robot,
            out=out,
            rate=rate,
            gravity=gravity,
            upright=upright,
            faces=faces,
            stops=stops,
            force=force,
        )
    output.print_warnings(result.warnings)
    if as_json:
        output.print_json(result)
    else:
        if isinstance(result, TouchEstimate):
            _print_touch(result)
        elif isinstance(result, JointsEstimate):
            _print_joints(result)
        else:
            _print_imu(result)
        output.print_notes(result.notes)
        if out is not None:
            print(f"\nTwin: {out}" if robot else f"\nFor robot.toml: {out / 'calibration.toml'}")
        output.print_iteration(result.iteration)
    if isinstance(result, JointsEstimate) and result.undetermined:
        raise typer.Exit(1)


def _print_instructions(robot: str, stops: bool, as_json: bool) -> None:
    """Print how to move the joints by hand while recording a log for `calibrate joints`."""
    from trueup.calibration.joints import joint_moves

    with output.working():
        loaded = trueup.load_robot(robot)
        joints = joint_moves(loaded)
    if as_json:
        output.print_json({"joints": joints})
        return
    print(_INSTRUCTIONS.format(move=_MOVE_BY_STOPS[stops]))
    rows = [
        [joint.name, output.number(home), joint.first_move]
        for joint, home in zip(joints, loaded.home, strict=True)
    ]
    output.print_table([["joint", "home", "move it so that it"], *rows], left=(0, -1))


def _print_joints(estimate: "JointsEstimate") -> None:
    rows = [["joint", "sign", "zero", "from", "as its angle grows, it"]]
    for joint in estimate.joints:
        cells = [f"{joint.sign:+d}", f"{joint.zero:z.4f}"] if joint.sign else ["?", "?"]
        rows.append([joint.name, *cells, joint.zero_from or "", joint.positive])
    output.print_table(rows, left=(0, -2, -1))
    output.print_notes(f"{joint.name}: {joint.note}" for joint in estimate.joints if joint.note)
    if estimate.undetermined:
        print("\nJoints marked ? keep the sign and zero that they had.")


def _print_touch(estimate: "TouchEstimate") -> None:
    print(f"In the pads' own counts, without the first {estimate.warm_up:.0f} s of warm-up.\n")
    keys = ("rest", "noise", "drift", "on", "off")
    rows = [["pad", *keys, ""]]
    for pad in estimate.pads:
        flag = "" if pad.state == "ok" else f"{pad.state}: ignored"
        rows.append([pad.name, *(f"{getattr(pad, key):z.4g}" for key in keys), flag])
    output.print_table(rows, left=(0, -1))


def _print_imu(estimate: "ImuEstimate") -> None:
    acc, gyro, mounting = estimate.accelerometer, estimate.gyro, estimate.mounting
    print(f"Poses at rest: {estimate.poses}. In the log's units, raw = scale * true + bias.\n")
    rows = [*_sensor_rows("accelerometer", "m/s²", acc), *_sensor_rows("gyro", "rad/s", gyro)]
    output.print_table([["", "x", "y", "z"], *rows])
    lines = []
    if acc.held_out_error is not None:
        lines.append(
            f"Gravity's norm is off by {acc.held_out_error:.4f} m/s² RMS on {acc.held_out_poses} "
            "poses, each left out of the fit."
        )
    if gyro.turn_error is not None and gyro.scale_error is not None:
        lines.append(
            f"Over {gyro.turns} turns the gyro misses by a median of "
            f"{degrees(gyro.turn_error):.2f}°, which leaves its scale uncertain by about "
            f"{100 * gyro.scale_error:.2f}%."
        )
    if mounting is not None:
        lines.append(
            f"Mounting: the site's axes are the IMU's {mounting.nearest}, turned by a further "
            f"{degrees(mounting.remainder):.2f}°."
        )
    output.print_notes(lines)


def _sensor_rows(name: str, unit: str, sensor: "Sensor") -> Iterator[list[str]]:
    if sensor.noise is None:
        return
    cross_axis_percent = [
        100 * max((term for other, term in enumerate(axis) if other != index), key=abs)
        for index, axis in enumerate(sensor.axes or ())
    ]
    figures: dict[str, tuple[Sequence[float | None] | None, int]] = {
        f"scale, per {unit}": (sensor.scale, 6),
        "bias": (sensor.bias, 6),
        "largest cross-axis term, %": (cross_axis_percent, 3),
        "noise": (sensor.noise.deviation, 3),
        "noise density, per √Hz": (sensor.noise.density, 3),
        "bias instability": (sensor.noise.bias_instability, 3),
    }
    yield [name, "", "", ""]
    for label, (values, digits) in figures.items():
        yield [
            f"  {label}",
            *("?" if x is None else f"{x:z.{digits}g}" for x in values or [None] * 3),
        ]
