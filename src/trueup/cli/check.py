"""The `trueup check` command."""

import typer

import trueup
from trueup.cli import options, output


def check(
    robot: options.RobotArgument,
    settings: options.SetOption = None,
    seed: options.SeedOption = 0,
    trust_code: options.TrustOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Check a model and its policy's configuration, without hardware.

    Exits with 1 if it finds a fault.
    """
    with output.working() as progress:
        result = trueup.check(
            options.load(robot, settings, trust_code), seed=seed, progress=progress
        )
    output.print_warnings(result.warnings)
    if as_json:
        output.print_json(result)
    else:
        faults = sum(finding.severity == "fault" for finding in result.findings)
        verdict = (
            "Passed." if result.passed else f"Failed, with {faults} fault{'s' * (faults > 1)}."
        )
        print(f"{verdict} {result.closed_loop or ''}".rstrip())
        output.print_findings(result.findings)
        output.print_notes(
            f"Not checked: {each.code} needs {each.needs}." for each in result.unchecked
        )
    raise typer.Exit(int(not result.passed))
