"""Run a third-party Go1 policy through check, evaluate and margins, and print the table.

    python benchmarks/policy_table.py

All figures are from simulation. A run takes five minutes.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import tomlkit
from measure import HEADING, Figure, make_parser, print_row, trueup
from mujoco.batch import Batch

from trueup import Policy, load_robot
from trueup.policy.contract import load_contract
from trueup.sim.rollout import rollout
from trueup.tasks.walking import Walking

Settings = dict[str, Any]


def swap_terms(settings: Settings) -> None:
    terms = settings["policy"]["observations"]
    terms[0], terms[1] = terms[1], terms[0]


def mirror_legs(settings: Settings) -> None:
    legs, parts = ("FL", "FR", "RL", "RR"), ("hip", "thigh", "calf")
    settings["policy"]["joints"] = [f"{leg}_{part}_joint" for leg in legs for part in parts]


MISTAKES: dict[str, Callable[[Settings], object]] = {
    "observation.layout": swap_terms,
    "joint.order": mirror_legs,
    "joint.home": lambda settings: settings.update(home=[0, 0.82, -1.63] * 4),
    "contract.size": lambda settings: settings["policy"]["observations"].pop(2),
}


def faults(result: dict[str, Any]) -> list[str]:
    return [finding["code"] for finding in result["findings"] if finding["severity"] == "fault"]


def check(go1: Path) -> Iterator[Figure]:
    result, caught = trueup("check", go1), 0
    yield Figure("faults as it stands", len(faults(result)), 0)
    yield Figure("time, s", result["seconds"])
    for code, plant in MISTAKES.items():
        settings = tomlkit.parse((go1 / "robot.toml").read_text()).unwrap()
        settings["model"] = str(go1 / settings["model"])
        settings["policy"]["file"] = str(go1 / settings["policy"]["file"])
        plant(settings)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "robot.toml").write_text(tomlkit.dumps(settings))
            caught += faults(trueup("check", folder)) == [code]
    yield Figure("planted mistakes named, each as the only fault", caught, least=len(MISTAKES))


def evaluate(go1: Path) -> Iterator[Figure]:
    plain, late = trueup("evaluate", go1), trueup("evaluate", go1, "--set", "servo.*.delay=0.05")
    yield Figure("falls, %", 100 * plain["metrics"]["fall_rate"], 5)
    yield Figure("falls with 50 ms of delay, %", 100 * late["metrics"]["fall_rate"])
    yield Figure("time, s", plain["seconds"], 30)


def margins(go1: Path) -> Iterator[Figure]:
    result = trueup("margins", go1)
    delay = next(row for row in result["margins"] if row["name"] == "servo.*.delay")
    yield Figure("parameters", len(result["margins"]))
    yield Figure("delay at which it fails, ms", 1000 * delay["fails_above"])
    yield Figure("time, s", result["seconds"], 180)


def loop(go1: Path) -> Iterator[Figure]:
    """Bare stepping is timed inside the loop itself, so that it meets the very same contacts."""
    contract = load_contract(load_robot(go1))
    script = Walking.scenario(contract, 200, 10, np.random.default_rng(0))
    spent = {Batch: 0.0, Policy: 0.0}

    def timed(owner: type, name: str) -> Any:
        original = getattr(owner, name)

        def call(*arguments: Any, **keywords: Any) -> Any:
            start = time.perf_counter()
            result = original(*arguments, **keywords)
            spent[owner] += time.perf_counter() - start
            return result

        return patch.object(owner, name, call)

    with timed(Batch, "step"), timed(Policy, "__call__"):
        start = time.perf_counter()
        rollout([contract], script, 0)
        total = time.perf_counter() - start
    share = spent[Batch] / (total - spent[Policy])
    yield Figure("rate against Batch.step alone, inference aside, %", 100 * share, least=70)


def main() -> None:
    go1 = make_parser(__doc__).parse_args().shared / "robots" / "go1"
    print(HEADING)
    for case in (check, evaluate, loop, margins):
        for figure in case(go1):
            print_row(case.__name__, (figure,))


if __name__ == "__main__":
    main()
