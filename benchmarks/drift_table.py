"""Measure the residual network, tracking, and the fit of heat and latency, and print the table.

    python benchmarks/drift_table.py [--only so101 cogging] [--seeds 3]

`so101` is real. The others plant something in the tests' two-link arm, with stock MuJoCo alone,
and the fits among them start from a model whose gain is 25 times too high.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from measure import HEADING, Figure, make_parser, print_row

import trueup
from trueup.identification.result import FitResult
from trueup.logs.loading import LogSources

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
import changing
import rig

MASS, FRICTION = "body.lower.mass", "servo.elbow.friction"


def residual_figures(fit: FitResult, test: LogSources, target: float | None) -> list[Figure]:
    gain, physical = fit.effects[-1], trueup.replay(replace(fit.twin, residual=None), test)
    return [
        Figure("gain on held-out training data, %", 100 * (1 - gain.after / gain.before)),
        Figure("physical model, test RMSE, mrad", 1000 * physical.rmse),
        Figure("with --residual, test RMSE, mrad", 1000 * fit.validation.after.rmse, target),
    ]


def off(name: str, found: object, true: object) -> Figure:
    return Figure(f"{name}, worst error, %", 100 * float(np.abs(np.divide(found, true) - 1).max()))


def so101(shared: Path, scratch: Path, seed: int) -> list[Figure]:
    train, test = (shared / "recordings/so101" / split for split in ("train", "test"))
    fit = trueup.fit(shared / "robots/so101", train, validate=test, residual=True, seed=seed)
    physical = replace(fit.twin, residual=None)
    drifts = trueup.fit(physical, train, track="servo.*.friction").tracking.drifts
    alarms = Figure("of 5 frictions, said to drift over its 5 training motions", len(drifts))
    return [*residual_figures(fit, test, 6.5), alarms]


def cogging(shared: Path, scratch: Path, seed: int) -> list[Figure]:
    motions = {"a": changing.wander(seed, 40), "b": rig.steps(seed), "c": rig.sweep(seed, size=0.6)}
    *train, test = (changing.record(x, changing.cogging, name=n) for n, x in motions.items())
    nominal = rig.robot(scratch, **rig.NOMINAL)
    fit = trueup.fit(nominal, train, validate=test, residual=True, seed=seed)
    return residual_figures(fit, test, None)


def heat(shared: Path, scratch: Path, seed: int) -> list[Figure]:
    log = changing.record(changing.wander(seed, 150), changing.warming())
    twin = trueup.fit(rig.robot(scratch, **rig.NOMINAL), log, seed=seed).twin
    truth = {"heating": changing.HEATING, "cooling": changing.COOLING, "fade": changing.FADE}
    return [off(name, twin.servo_values(name), true) for name, true in truth.items()]


def link(shared: Path, scratch: Path, seed: int) -> list[Figure]:
    rng, targets = np.random.default_rng(seed), changing.wander(seed, 60)
    jitter, chance, spike = 0.004, 0.02, 0.06
    latencies = rng.gamma(25, jitter / 5, len(targets))
    latencies += spike * (rng.random(len(targets)) < chance)
    log = changing.record(targets, latencies=latencies)
    twin = trueup.fit(rig.robot(scratch, **rig.NOMINAL), log, seed=seed).twin
    truth = {"jitter": jitter, "spike_chance": chance, "spike": spike}
    return [off(name, twin[f"link.{name}"], true) for name, true in truth.items()]


def tracking(shared: Path, scratch: Path, seed: int) -> list[Figure]:
    twin = rig.robot(scratch)
    plants = (changing.payload_from(55, 0.36), changing.wearing(0.001), changing.cogging)
    loaded, worn, steady = (
        trueup.fit(twin, log, track=[MASS, "servo.*.friction"], seed=seed)
        for log in (changing.record(changing.wander(seed, 123), plant) for plant in plants)
    )
    named = [{each.name for each in fit.tracking.drifts} for fit in (loaded, worn, steady)]
    false = len(named[0] - {MASS}) + len(named[1] - {FRICTION}) + len(named[2])
    return [
        Figure("of 2 changes, found", (MASS in named[0]) + (FRICTION in named[1])),
        Figure("of 7 steady parameters, said to drift", false),
        off("last mass", loaded.twin[MASS], 0.36),
        off("last friction", worn.twin[FRICTION], rig.TRUE["friction"] + 0.001 * 120),
    ]


CASES = {case.__name__: case for case in (so101, cogging, heat, link, tracking)}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--seeds", type=int, default=1, help="how many, counting from 0")
    arguments = parser.parse_args()
    print(HEADING)
    with tempfile.TemporaryDirectory() as scratch:
        for case in arguments.only:
            runs = [CASES[case](arguments.shared, Path(scratch), s) for s in range(arguments.seeds)]
            for figures in zip(*runs, strict=True):
                print_row(case, figures)


if __name__ == "__main__":
    main()
