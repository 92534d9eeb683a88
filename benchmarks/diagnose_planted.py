"""Plant faults in real logs, diagnose each, and print what was named.

    python benchmarks/diagnose_planted.py [--robots x1 go2] [--codes servo.weak] [--sample 20]

A real robot already differs from its stock model, so the model is a twin that is fitted to every
other log, or to the first half of a single one. Faults are planted in the rest. The cases with an
old log give `diagnose` the unedited log before, and have faults of a third of the size. A size is
right if its departure from normal is right within 30 %. The Z1 and the second Go2 were kept out of
development, and run only if they are named.
"""

import tempfile
import time
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from pathlib import Path

import numpy as np
from injections import FACTORS, USUAL_SIZES
from measure import make_parser
from plantings import PLANTINGS, Draw, Subject, known_columns
from scoring import Score, Truth, faults_of, listed

import trueup
from trueup import Log, Robot
from trueup.dataset.stated import as_deployed
from trueup.findings import Finding
from trueup.workflows.inputs import load_dataset

SIZE_SLACK = 0.3
RECORDINGS = {
    "x1": ("recordings/x1-walk", "recordings/x1-walk/StateAction_record_6.csv", ()),
    "go2": ("robots/go2", "recordings/go2/train", ("timing.stale", "timing.synthetic")),
    "so101": ("robots/so101", "recordings/so101/train", ("servo.stall",)),
    "z1": ("robots/z1/z1.xml", "recordings/z1", ("timing.stale", "timing.synthetic")),
    "go2-second-robot": (
        "robots/go2",
        "recordings/go2-second-robot/traj_2026-04.npz",
        ("timing.synthetic",),
    ),
}
"""Each robot's model and logs, and the codes of the flaws that the logs really have."""
DEVELOPMENT = ("x1", "go2", "so101")
CODES = ("healthy", *dict.fromkeys(code for code, _ in PLANTINGS.values()))


@dataclass(frozen=True)
class Case:
    """The inputs of `diagnose(robot, log, against=against)`, and its right answer."""

    source: str
    kind: str
    robot: Robot
    log: Log
    truth: tuple[Truth, ...]
    against: Log | None
    real: tuple[str, ...]
    """The codes of the flaws that the recording really has, which are never false."""
    unedited: Subject


@dataclass(frozen=True)
class Recording:
    """A real robot and its logs, which are read and fitted only when a case needs them."""

    name: str
    robot: Path
    logs: Path
    real: tuple[str, ...]
    twins: Path
    use_stock: bool

    @cached_property
    def dataset(self) -> tuple[Robot, list[Log]]:
        robot, logs = load_dataset(trueup.load_robot(self.robot), self.logs, "inputs")
        logs = [known_columns(log) for log in logs]
        if len(logs) == 1:
            t = logs[0].clock
            halves = {"first": (t[0], t[len(t) // 2 - 1]), "second": (t[len(t) // 2], t[-1])}
            logs = [replace(logs[0].between(*x), name=f"{n} half") for n, x in halves.items()]
        return robot, logs

    @cached_property
    def twin(self) -> Robot:
        robot, logs = self.dataset
        folder = self.twins / f"{self.name}-{logs[0].fingerprint()[:8]}"
        if not folder.exists():
            trueup.fit(robot, logs[::2], out=folder, keep=False)
        return without_network(trueup.load_robot(folder))

    @cached_property
    def pairs(self) -> list[tuple[Log, Subject]]:
        """Each log that the twin has not seen, after the log that comes before it."""
        stock, logs = without_network(self.dataset[0]), self.dataset[1]

        def model() -> Robot:
            return stock if self.use_stock else self.twin

        return [
            (old, Subject(stock, new, model, lambda: self.twin))
            for old, new in zip(logs[::2], logs[1::2], strict=False)
        ]

    def case(self, kind: str, against: bool, seed: Sequence[int]) -> Case | None:
        """Draw a case, or return None if this recording cannot show such a fault."""
        rng = np.random.default_rng([*seed, against, zlib.crc32(f"{self.name} {kind}".encode())])
        # A gyro in the wrong unit has no bias that could be stated in rad/s.
        if kind == "bias" and "imu.units" in self.real:
            return None
        for old, subject in Draw(rng, against).shuffled(self.pairs):
            if kind == "healthy":
                robot, log, truth = subject.model(), subject.log, []
            elif planted := next(PLANTINGS[kind][1](subject, Draw(rng, against)), None):
                robot, log, *truth = planted
            else:
                continue
            old_log = old if against else None
            return Case(self.name, kind, robot, log, tuple(truth), old_log, self.real, subject)
        return None


def without_network(robot: Robot) -> Robot:
    """Drop the policy's file, because it would not give the logged actions from edited inputs."""
    robot, actions = as_deployed(robot)
    if actions is None or robot.config.policy.file is None:
        return robot
    stated = {"action_scale": actions.scale.tolist(), "action_offset": actions.offset.tolist()}
    policy = robot.config.policy.model_copy(update=stated | {"file": None})
    return replace(robot, config=robot.config.model_copy(update={"policy": policy}))


def cases(
    shared: Path,
    twins: Path,
    *,
    robots: Sequence[str] = DEVELOPMENT,
    walks: Sequence[Sequence[Path]] = (),
    real: Sequence[str] = (),
    codes: Collection[str] = CODES,
    against: Sequence[bool] = (False,),
    stock: bool = False,
    seed: int = 0,
    repeats: int = 1,
    sample: int | None = None,
) -> Iterator[Case]:
    """Yield cases without diagnosing them. The arguments are the script's options.

    A case depends on its robot, its kind and the seed, and not on which others are chosen.
    """
    sources = [
        (name, shared / robot, shared / logs, flaws)
        for name, (robot, logs, flaws) in RECORDINGS.items()
        if name in robots
    ]
    sources += [(f"{robot.stem}-{logs.stem}", robot, logs, tuple(real)) for robot, logs in walks]
    recordings = [Recording(*source, twins, stock) for source in sources]
    kinds = {"healthy": "healthy"} | {kind: code for kind, (code, _) in PLANTINGS.items()}
    wanted = [
        (recording, kind, has_old, repeat)
        for recording, has_old, kind, repeat in product(recordings, against, kinds, range(repeats))
        if kinds[kind] in codes
        and (not has_old or kind == "healthy" or kinds[kind] in USUAL_SIZES)
        and not (repeat and kind.startswith(("healthy", "mirror")))
    ]
    if sample is not None:
        wanted = [wanted[at] for at in np.random.default_rng(seed).permutation(len(wanted))]
    count = 0
    for recording, kind, has_old, repeat in wanted:
        if count != sample and (case := recording.case(kind, has_old, (seed, repeat))):
            count += 1
            yield case


def beyond(truth: Truth, earlier: Sequence[Finding]) -> Truth:
    """Add a planted fault to one of its kind that the unedited log already gives."""
    base = Score((truth,), tuple(earlier)).found_value(truth)
    if base is None or truth.value is None:
        return truth
    value = truth.value * base if truth.code in FACTORS else truth.value - truth.normal + base
    return replace(truth, value=value, normal=base)


def score_case(case: Case, faults: Sequence[Finding], earlier: Sequence[Finding]) -> Score:
    """Score the faults, less those that are real and those of the unedited log, `earlier`."""
    excused = [*map(Truth, case.real), *(Truth(each.code, each.joints) for each in earlier)]
    score = Score(tuple(beyond(each, earlier) for each in case.truth), tuple(faults))
    apart = [fault for fault in score.false if any(each.admits(fault) for each in excused)]
    return replace(score, faults=tuple(fault for fault in faults if fault not in apart))


def right(score: Score) -> int:
    return sum(score.size_error(each) <= SIZE_SLACK for each in score.named)


def print_table(results: Sequence[tuple[Case, Score]]) -> None:
    print(
        f"\n| Cases | Faults | Named | And size within {SIZE_SLACK:.0%} | Only as an alternative"
        " | Logs with a false fault | Of those, healthy |\n|---|---|---|---|---|---|---|"
    )
    for has_old in (False, True):
        rows: dict[str, list[Score]] = {}
        for key in ("source", "kind", ""):
            for case, score in results:
                if (case.against is not None) == has_old:
                    rows.setdefault(getattr(case, key, "all"), []).append(score)
        for name, scores in rows.items():
            healthy = [each for each in scores if not each.truth]
            cells = (
                name + ", against an old log" * has_old,
                sum(len(each.truth) for each in scores),
                sum(len(each.named) for each in scores),
                sum(map(right, scores)),
                sum(len(each.only_alternatives) for each in scores),
                *(f"{sum(bool(each.false) for each in x)} of {len(x)}" for x in (scores, healthy)),
            )
            print("|", " | ".join(map(str, cells)), "|")


def diagnose_cases(chosen: Iterator[Case], stock: bool, quick: bool) -> list[tuple[Case, Score]]:
    @cache
    def unedited(robot: Robot, log: Log) -> tuple[Finding, ...]:
        return faults_of(trueup.diagnose(robot, log, quick=quick).findings)

    results = []
    for case in chosen:
        earlier, start = (), time.perf_counter()
        if stock and case.against is None:
            earlier = unedited(case.unedited.model(), case.unedited.log)
        options = {} if case.against is None else {"against": case.against}
        try:
            if case.truth or options:
                start = time.perf_counter()
                result = trueup.diagnose(case.robot, case.log, quick=quick, **options)
                faults = faults_of(result.findings)
            else:
                faults = unedited(case.robot, case.log)
        except trueup.TrueupError as error:
            faults = ()
            print(f"Refused: {error}")
        score = score_case(case, faults, earlier)
        verdict = "right" if right(score) == len(score.truth) else "SIZE" if score.named else "MISS"
        verdict += " ALTERNATIVE" * bool(score.only_alternatives) + " FALSE" * bool(score.false)
        apart = [each for each in faults if each not in score.faults]
        print(
            f"{verdict}: {case.source} {case.kind}{' against' * bool(options)} ({case.log.name},"
            f" {time.perf_counter() - start:.0f} s): {listed(score.truth)} ->"
            f" {listed(score.faults)}{f'; not counted: {listed(apart)}' * bool(apart)}",
            flush=True,
        )
        results.append((case, score))
    return results


def main() -> None:
    parser = make_parser(__doc__)
    add = parser.add_argument
    add("--robots", nargs="*", choices=RECORDINGS, help="by default, those of development")
    add("--walk", nargs=2, type=Path, action="append", default=[], metavar=("ROBOT", "LOG"))
    add("--real", nargs="+", default=(), metavar="CODE", help="faults that the walks really have")
    add("--codes", nargs="+", choices=CODES, default=CODES)
    add("--against", nargs="?", choices=("only", "too"), const="only", help="give an old log")
    add("--twins", type=Path, metavar="DIR", help="keep the twins here, and reuse them")
    add("--stock", action="store_true", help="diagnose against the stock model")
    add("--seed", type=int, default=0)
    add("--repeats", type=int, default=1, help="how many draws of each kind of fault")
    add("--sample", type=int, metavar="N", help="run only so many cases, chosen at random")
    add("--quick", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        chosen = cases(
            arguments.shared,
            arguments.twins or Path(scratch),
            robots=arguments.robots or (() if arguments.walk else DEVELOPMENT),
            walks=arguments.walk,
            real=arguments.real,
            codes=arguments.codes,
            against={None: [False], "only": [True], "too": [False, True]}[arguments.against],
            stock=arguments.stock,
            seed=arguments.seed,
            repeats=arguments.repeats,
            sample=arguments.sample,
        )
        print_table(diagnose_cases(chosen, arguments.stock, arguments.quick))


if __name__ == "__main__":
    main()
