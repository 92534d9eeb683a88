"""Measure where the time goes, and how it changes with cores, joints, log length and workers.

    python benchmarks/scale_table.py [--only share growth messages]

Needs Linux, two idle cores and the `ray` extra. Commands run whole, imports included.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

from measure import HEADING, Figure, make_parser, print_row

Rows = Iterator[tuple[str, Figure]]
WORKERS, BYTES_A_SECOND, SECONDS_A_TASK = 100, 125e6, 0.002
"""For the estimate: one core each, a link of 1 Gbit/s at the driver, and Ray's cost of a task."""


def commands(shared: Path, scratch: Path) -> dict[str, list[object]]:
    go1, go2, out = shared / "robots/go1", shared / "recordings/go2", ["--out", scratch / "out"]
    walk = sorted((shared / "faults/go1").rglob("*.csv*"))[0]
    fit = ["fit", shared / "robots/go2", go2 / "train", "--validate", go2 / "test"]
    return {
        "fit, Go2": [*fit, *out, "--force"],
        "evaluate, Go1": ["evaluate", go1],
        "diagnose, Go1": ["diagnose", go1, walk],
        "train, Go1": ["train", go1, "--iterations", 40, *out, "--force"],
        "margins, Go1": ["margins", go1],
    }


def child(mode: str, arguments: Sequence[object], cores: int) -> dict[str, Any]:
    """Run `watched` in a process that has only some cores."""
    start, allowed = time.perf_counter(), sorted(os.sched_getaffinity(0))[:cores]
    printed = subprocess.run(
        [sys.executable, __file__, mode, *map(str, arguments)],
        capture_output=True,
        check=True,
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    ).stdout
    return json.loads(printed) | {"seconds": time.perf_counter() - start}


def watched(mode: str, arguments: list[str]) -> dict[str, Any]:
    """One command, with the CPU time inside MuJoCo's Batch, or with its pieces of work."""
    from mujoco.batch import Batch

    from trueup.cli import main
    from trueup.parallel.threads import Threads

    found: dict[str, Any] = {"mujoco": 0.0, "calls": []}

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            start = time.perf_counter()
            try:
                return method(*arguments, **keywords)
            finally:
                found["mujoco"] += time.perf_counter() - start

        return call

    for name in ("step", "forward", "reset", "set_const") if mode == "--share" else ():
        setattr(Batch, name, timed(getattr(Batch, name)))
    if mode == "--messages":
        Threads.each = weighing(found["calls"])
    sys.argv[1:] = arguments
    with suppress(SystemExit), redirect_stdout(sys.stderr):
        main()
    return found | {"cpu": time.process_time()}


def weighing(calls: list[Any]) -> Callable[..., Iterator[Any]]:
    """Stands in for a pool, and notes each piece's seconds, and its bytes as Ray would get them."""
    from trueup.parallel.messages import Serialiser

    packer, stored = Serialiser(), [0]

    def put(parcel: Any) -> None:
        stored[0] += len(parcel.data)

    def each(_: object, work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        if len(items := list(items)) < 2:
            yield from map(work, items)
            return
        began, stored[0], pieces, results = time.perf_counter(), 0, [], []
        with patch("ray.put", put):
            packer.store(work)
            for item in items:
                start = time.perf_counter()
                results.append(work(item))
                seconds = time.perf_counter() - start
                pieces.append([seconds, sum(len(packer.pack(x).data) for x in (item, results[-1]))])
        calls.append({"pieces": pieces, "shared": stored[0], "took": time.perf_counter() - began})
        yield from results

    return each


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def bare_gain(model_path: Path) -> float:
    """Of `Batch.step` on 256 robots from a second core: the best of five tries on each."""
    import mujoco
    from mujoco.batch import Batch

    from trueup.robot.mjcf.model import load_model

    model: mujoco.MjModel = load_model(model_path).compiled

    def seconds(cores: int) -> float:
        with on_cores(cores):
            batch, start = Batch(model, 256, nthread=cores), time.perf_counter()
            for _ in range(100):
                batch.step()
            return time.perf_counter() - start

    one, two = zip(*((seconds(1), seconds(2)) for _ in range(5)), strict=True)
    return min(one) / min(two)


def share(shared: Path, scratch: Path) -> Rows:
    from trueup import load_robot

    for case, arguments in list(commands(shared, scratch).items())[:4]:
        aimed = case.startswith(("fit", "evaluate"))
        one, two = child("--share", arguments, 1), child("--plain", arguments, 2)
        inside, gain = 100 * one["mujoco"] / one["cpu"], one["seconds"] / two["seconds"]
        bare = bare_gain(load_robot(arguments[1]).model.path)
        yield case, Figure("CPU time inside MuJoCo, %", inside, least=70 if aimed else None)
        yield case, Figure("time on one core, s", one["seconds"])
        yield case, Figure("time on two, s", two["seconds"])
        name = f"gain of {gain:.2f}, against Batch.step's {bare:.2f}, %"
        yield case, Figure(name, 100 * gain / bare, least=90 if aimed else None)


def growth(_: Path, scratch: Path) -> Rows:
    """Simulated chains of links, whose servos are softer and later than their model says."""
    import numpy as np

    import trueup
    from trueup.logs.writer import write_csv

    for joints, seconds in ((3, 60), (6, 60), (12, 60), (24, 60), (6, 15), (6, 240), (6, 960)):
        links = "".join(
            f'<body pos="0 0 -0.05"><joint name="j{at}" axis="{at % 2} {1 - at % 2} 0"/>'
            '<geom type="capsule" fromto="0 0 0 0 0 -0.05" size="0.01" mass="0.05"/>'
            for at in range(joints)
        )
        servos = "".join(f'<position joint="j{at}" kp="10"/>' for at in range(joints))
        (model := scratch / "chain.xml").write_text(
            '<mujoco><option timestep="0.005"/><default><joint armature="0.02" damping="0.5"/>'
            f'<geom contype="0"/></default><worldbody>{links}{"</body>" * joints}</worldbody>'
            f"<actuator>{servos}</actuator></mujoco>"
        )
        truth = {"servo.*.strength": 0.7, "servo.*.delay": 0.02, "servo.*.friction": 0.03}
        sim, rng = trueup.Simulation(trueup.load_robot(model), 1, truth), np.random.default_rng(0)
        t, angles = np.arange(50 * seconds) / 50, []
        rates = rng.uniform(1, 9, (3, joints))
        for target in (targets := 0.15 * np.sin(t[:, None, None] * rates).sum(axis=1)):
            angles.append(sim.q[0] + rng.normal(0, 3e-4, joints))
            sim.step(target, 4)
        write_csv(trueup.Log.from_arrays(t, q=angles, target=targets), log := scratch / "chain.csv")
        for command in (["fit", "--out", scratch / "out", "--force"], ["diagnose"]):
            took = child("--plain", [*command, model, log], 2)["seconds"]
            yield f"{joints} joints, {seconds} s", Figure(f"{command[0]}, s", took)


def messages(shared: Path, scratch: Path) -> Rows:
    """A call lasts as long as its longest piece, and its messages through the driver's link."""
    cases = commands(shared, scratch)
    del cases["train, Go1"]
    cases["evaluate 2,000 episodes, Go1"] = [*cases["evaluate, Go1"], "--episodes", 2000]
    for case, arguments in cases.items():
        run = child("--messages", arguments, 1)
        pieces = [piece for call in run["calls"] for piece in call["pieces"]]
        alone = estimate = run["seconds"] - sum(call["took"] for call in run["calls"])
        for call in run["calls"]:
            times, sizes = zip(*call["pieces"], strict=True)
            sent = sum(sizes) + call["shared"] * min(len(times), WORKERS)
            estimate += max(*times, sum(times) / WORKERS)
            estimate += sent / BYTES_A_SECOND + SECONDS_A_TASK * len(times)
        yield case, Figure("time on one core, s", alone + sum(piece[0] for piece in pieces))
        yield case, Figure("most pieces at once", max(len(x["pieces"]) for x in run["calls"]))
        yield case, Figure("largest shared part, MB", max(x["shared"] for x in run["calls"]) / 1e6)
        yield case, Figure("all pieces and results, MB", sum(piece[1] for piece in pieces) / 1e6)
        yield case, Figure(f"ESTIMATE on {WORKERS} workers, s", estimate)


CASES = {"share": share, "growth": growth, "messages": messages}

if __name__ == "__main__":
    if sys.argv[1:2] in (["--plain"], ["--share"], ["--messages"]):
        print(json.dumps(watched(sys.argv[1], sys.argv[2:])))
        sys.exit()
    parser = make_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    options = parser.parse_args()
    print(HEADING)
    with tempfile.TemporaryDirectory() as folder:
        for name in options.only:
            for case, figure in CASES[name](options.shared, Path(folder)):
                print_row(case, (figure,))
