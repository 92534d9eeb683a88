"""The `trueup diagnose` command."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import trueup
from trueup.cli import options, output
from trueup.errors import TrueupError, listing

if TYPE_CHECKING:
    from trueup.diagnosis.fleet import FleetResult
    from trueup.diagnosis.result import DiagnoseResult, IdTiming

_MAX_SYMPTOMS, _MAX_NEEDS, _MAX_IDS = 4, 3, 32


def diagnose(
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="[ROBOT] LOGS...",
            help="Without a ROBOT, only the checks that need no model are run.",
        ),
    ],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write report.html here.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Skip the checks that simulate.")] = False,
    fleet: Annotated[
        bool, typer.Option("--fleet", help="Treat each folder or file of LOGS as a separate robot.")
    ] = False,
    settings: options.SetOption = None,
    seed: options.SeedOption = 0,
    force: options.ForceOption = False,
    trust_code: options.TrustOption = False,
    ray: options.RayOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Find why a robot shakes, drifts or falls, from its logs.

    Exits with 1 if it finds a fault or a fall.
    """
    with output.working() as progress:
        from trueup.robot.load import names_a_robot

        has_robot = names_a_robot(inputs[0])
        if has_robot and len(inputs) == 1:
            raise TrueupError(f"{inputs[0]} is a robot. Name its logs after it.")
        result: Any = (trueup.diagnose_fleet if fleet else trueup.diagnose)(
            options.load(inputs[0], None, trust_code) if has_robot else None,
            inputs[has_robot:],
            out=out,
            quick=quick,
            set=options.parse_settings(settings),
            seed=seed,
            force=force,
            ray=ray,
            progress=progress,
        )
    print_summary = _print_fleet if fleet else _print_summary
    output.print_result(result, as_json, lambda x: print_summary(x, out))
    raise typer.Exit(int(not result.passed))


def _print_fleet(result: FleetResult, out: Path | None) -> None:
    print(result.summary)
    if faults := [[code, str(len(x)), listing(x, 6)] for code, x in result.faults.items()]:
        print()
        output.print_table([["Fault", "robots", ""], *faults], left=(0, -1))
    failing = {name: each for name, each in result.robots.items() if not each.passed}
    output.print_notes(f"{name}: {x.summary.replace(' below', '')}" for name, x in failing.items())
    output.print_warnings(result.unread.values())
    output.print_notes([f"Report: {out / 'report.html'}"] if out else [])


def _print_bus(timings: Sequence[IdTiming]) -> None:
    rows = [["CAN id", "frames", "period, ms", "longest, ms", "late", "follows", "after, ms"]]
    for each in timings[:_MAX_IDS]:
        times = [f"{1000 * x:.3g}" if x else "" for x in (each.period, each.longest, each.latency)]
        late = "" if each.late is None else f"{each.late:.1%}"
        rows.append([each.id, str(each.frames), *times[:2], late, each.follows or "", times[2]])
    print()
    output.print_table(rows)
    if len(timings) > _MAX_IDS:
        print(f"and {len(timings) - _MAX_IDS} more, which --json lists")


def _print_summary(result: DiagnoseResult, out: Path | None) -> None:
    from trueup.diagnosis.result import by_need

    print(result.summary)
    several = len({symptom.log for symptom in result.symptoms}) > 1
    for symptom in result.symptoms[:_MAX_SYMPTOMS]:
        suspects = ", ".join(f"{each.name} {each.status}" for each in symptom.suspects)
        where = f" in {symptom.log}" if several else ""
        print(f"\n{symptom.code}{where}: {symptom.evidence}\n  Usual suspects: {suspects}.")
    output.print_findings([each for each in result.findings if each.severity == "fault"])
    notes = [f"note: {f.code}. {f.evidence}" for f in result.findings if f.severity == "note"]
    output.print_notes(notes)
    if result.bus:
        _print_bus(result.bus)
    needs = list(by_need(result.unchecked).items())
    closing = [result.latency.words()] if result.latency else []
    closing += [f"To check {listing(codes, 3)}, give {need}." for need, codes in needs[:_MAX_NEEDS]]
    rest = sum(len(codes) for _, codes in needs[_MAX_NEEDS:])
    more = f"{rest} more could not be checked. " if rest else ""
    place = f"Report: {out / 'report.html'}" if out else "--out DIR writes a report with plots."
    output.print_notes([*closing, f"{len(result.ruled_out)} causes are ruled out. {more}{place}"])
