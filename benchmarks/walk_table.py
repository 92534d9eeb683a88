"""Fit the first 70 % of real walks, and replay the rest at a horizon of 0.2 s.

    python benchmarks/walk_table.py [--runs 5] [--walk ROBOT LOG ...]

Each walk is fitted with several seeds, and then in as many parts of three quarters of its length.
The default walk is the AgiBot X1's.
"""

import tempfile
from pathlib import Path

import numpy as np
from measure import HEADING, Figure, make_parser, print_row, spread_figures, trueup

from trueup import fit, load_robot, replay
from trueup.workflows.inputs import load_dataset

FITTED_FRACTION, PART = 0.7, 0.75


def walk_figures(source: Path, path: Path, runs: int) -> list[Figure]:
    robot, (log,) = load_dataset(load_robot(source), path, "replay")
    start, end = log.clock[[0, -1]]
    split = start + FITTED_FRACTION * (end - start)
    test, length = log.between(split, end), PART * (split - start)
    firsts = np.linspace(start, split - length, runs)
    parts = [log.between(start, split)] * runs + [log.between(x, x + length) for x in firsts]
    twins = (fit(robot, part, seed=at % runs, keep=False).twin for at, part in enumerate(parts))
    original = replay(robot, test)
    assert original.at_horizon is not None
    errors = [1000 * replay(twin, test).rmse for twin in twins]
    return [
        Figure("original, RMSE, mrad", 1000 * original.rmse),
        Figure(f"{original.at_horizon.baseline}, mrad", 1000 * original.at_horizon.baseline_rmse),
        *spread_figures("RMSE, mrad", errors, min(35, 500 * original.rmse)),
    ]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--runs", type=int, default=5, help="how many seeds, and parts")
    parser.add_argument("--walk", nargs=2, type=Path, action="append", metavar=("ROBOT", "LOG"))
    parser.add_argument("--no-times", action="store_true")
    arguments = parser.parse_args()
    x1 = arguments.shared / "recordings/x1-walk"
    print(HEADING)
    for robot, log in arguments.walk or [(x1, x1 / "StateAction_record_6.csv")]:
        figures = walk_figures(robot, log, arguments.runs) if arguments.runs else []
        if not arguments.no_times:
            with tempfile.TemporaryDirectory() as scratch:
                answer = trueup("fit", robot, log, "--out", scratch)
            figures.append(Figure("time for the whole log, s", answer["seconds"], 30))
            figures.append(Figure("memory, MB", answer["megabytes"], 2000))
        for figure in figures:
            print_row(robot.name, (figure,))


if __name__ == "__main__":
    main()
