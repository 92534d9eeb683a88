"""The `trueup export` command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import trueup
from trueup.cli import options, output
from trueup.errors import listing

if TYPE_CHECKING:
    from trueup.exporters.result import ExportResult, Omission


def export(
    robot: options.RobotArgument,
    to: Annotated[str, typer.Option(metavar="TOOL", help="mjlab, isaaclab or bam.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    settings: options.SetOption = None,
    force: options.ForceOption = False,
    trust_code: options.TrustOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Export a robot or a twin to another trainer, and list what that trainer cannot express."""
    with output.working():
        result = trueup.export(
            options.load(robot, settings, trust_code), to=to, out=out, force=force
        )
    output.print_result(result, as_json, _print_summary)


def _print_summary(result: ExportResult) -> None:
    print(f"Wrote {result.out}: {listing(sorted(result.files, key=lambda name: '/' in name))}.")
    print(f"For {result.written_for}. {len(result.randomised)} parameters are randomised.")
    if result.microduck:
        print("policy.onnx and manifest.json have MicroDuck's 61-input contract.")
    if result.unexpressed:
        print("\nNot expressed:")
        output.print_table([("name", "size", "instead"), *_rows(result)], left=(0, 1, 2))
    output.print_notes(result.notes)


def _rows(result: ExportResult) -> list[tuple[str, str, str]]:
    """Return a row for each omission. Joints or bodies with the same omission get one row."""
    from trueup.robot.parameters.parameter import split_name

    groups: dict[tuple[str, bool, str], list[Omission]] = {}
    for each in result.unexpressed:
        family, _, quantity = split_name(each.name)
        name = f"{family}.*.{quantity}" if family in ("servo", "body") else each.name
        groups.setdefault((name, each.range is not None, each.instead), []).append(each)
    rows = []
    for (name, ranged, instead), group in groups.items():
        sizes = [x for each in group for x in each.range or [each.value] if x is not None]
        size = " to ".join(dict.fromkeys(output.number(f(sizes)) for f in (min, max) if sizes))
        fallback = "not randomised" if ranged else "left out"
        rows.append((name if len(group) > 1 else group[0].name, size, instead or fallback))
    return rows
