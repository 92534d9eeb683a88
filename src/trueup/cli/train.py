"""`trueup train`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import trueup
from trueup.cli import options, output

if TYPE_CHECKING:
    from trueup.training.result import TrainResult


def train(
    robot: options.RobotArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the twin with its new policy.")],
    task: options.TaskOption = None,
    minutes: Annotated[float, typer.Option(metavar="M", help="For the whole run.")] = 10.0,
    iterations: Annotated[
        int | None, typer.Option(metavar="N", help="Stop after this many instead, to repeat a run.")
    ] = None,
    scratch: Annotated[bool, typer.Option("--scratch", help="Train a new network.")] = False,
    add_input: Annotated[
        list[str] | None,
        typer.Option(metavar="TERM", help="Such as motor_temperature. May repeat."),
    ] = None,
    adversarial: Annotated[
        bool, typer.Option("--adversarial", help="Draw more often where the policy does worst.")
    ] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the checkpoint.")] = False,
    settings: options.SetOption = None,
    seed: options.SeedOption = 0,
    force: options.ForceOption = False,
    trust_code: options.TrustOption = False,
    ray: options.RayOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Fine-tune the robot's policy on its twin, or train a new one.

    Ctrl-C keeps what it has learned. If that is no better, the old policy stays, with status 1.
    """
    with output.working() as progress:
        result = trueup.train(
            options.load(robot, settings, trust_code),
            out=out,
            task=task,
            minutes=minutes,
            iterations=iterations,
            scratch=scratch,
            add_inputs=add_input or (),
            adversarial=adversarial,
            resume=resume,
            seed=seed,
            force=force,
            ray=ray,
            progress=progress,
        )
    output.print_warnings(result.warnings)
    if as_json:
        output.print_json(result)
    else:
        _print_summary(result)
        output.print_iteration(result.iteration)
    raise typer.Exit(int(not result.improved))


def _print_summary(result: TrainResult) -> None:
    if not result.improved:
        print("The new policy is no better, so the twin keeps the old one.")
        print("--resume with more --minutes goes on from here.")
    before = dict(result.before or {}) | (vars(result.gait_before) if result.gait_before else {})
    after = dict(result.after) | (vars(result.gait_after) if result.gait_after else {})
    rows = [[name, *(output.number(each.get(name)) for each in (before, after))] for name in after]
    print()
    output.print_table([["In simulation, SI units", "before", "after"], *rows])
    print(
        f"\n{result.iterations} iterations, {result.samples / 1e6:.1f} million samples."
        f"\nTwin:    {result.out}\nCurves:  tensorboard --logdir {result.out / 'training'}"
    )
