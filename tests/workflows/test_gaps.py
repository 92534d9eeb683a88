import json

import hand
import numpy as np
import pytest
from typer.testing import CliRunner

import trueup
from trueup.cli import app
from trueup.diagnosis.gaps import cost
from trueup.logs.writer import write_csv
from trueup.policy.contract import load_contract
from trueup.robot.load import reconfigure
from trueup.sim.episode_log import episode_log
from trueup.sim.rollout import Scenario, rollout


@pytest.fixture(autouse=True)
def brief_rehearsals(monkeypatch):
    monkeypatch.setattr(cost, "_EPISODES", 12)
    monkeypatch.setattr(cost, "_SECONDS", 5.0)


def opened(result):
    return {gap.kind: [x.name for x in gap.parts if x.wrong] for gap in result.gaps if gap.open}


def test_a_healthy_hand_is_at_its_floor_and_gets_a_page(tmp_path):
    for at, log in enumerate(hand.both()):
        log = hand.with_hole(hand.with_hole(log, "ball_a", slice(0, 30)), "ball_b", slice(90, 120))
        write_csv(log, tmp_path / f"<b>{at}.csv")
    out = tmp_path / "out"
    run = CliRunner().invoke(app, ["gaps", "hand", str(tmp_path), "--out", str(out)])
    assert run.exit_code == 0 and run.stdout.startswith("Near the floor")
    record = json.loads((out / "gaps.json").read_text())
    assert record["format"] == 1 and [gap["open"] for gap in record["gaps"]] == [False] * 3
    assert "&lt;b&gt;0" in (out / "report.html").read_text()


@pytest.mark.parametrize(
    ("values", "kind", "parts"),
    [
        ({"servo.*.delay": 0.06}, "proprioception", None),
        ({"touch.mf_proximal.stuck_off": 1}, "touch", ["mf_proximal"]),
        ({"object.*.size": 0.85}, "dynamics", ["ball_a", "ball_b"]),
    ],
)
@pytest.mark.slow
def test_one_planted_gap_comes_first_and_leaves_the_others_shut(values, kind, parts):
    result = trueup.gaps("hand", hand.both(values))
    first = result.gaps[0]
    assert list(opened(result)) == [kind] == [first.kind] and not result.passed
    assert parts is None or opened(result)[kind] == parts
    if kind != "touch":
        (value,) = values.values()
        assert next(iter(first.looks_like.values())) == pytest.approx(value, rel=0.05)
        assert first.explained > 0.8


@pytest.mark.parametrize(("most", "entered"), [(0.8, False), (1.571, True)])
def test_slack_matters_only_if_the_task_bends_the_finger_that_far(most, entered):
    robot, values = hand.robot(), {"tendon.RFJ1.slack": 0.3}
    high, low, at = list(robot.config.policy.target_high), list(robot.config.policy.target_low), 10
    high[at], low[at] = most, most - 0.45
    limits = {"target_high": high, "target_low": low}
    robot = reconfigure(robot, policy=robot.config.policy.model_copy(update=limits))
    task = hand.motions.simulated(robot, np.arange(400) / 40, 0)
    logs = [hand.empty(task, values, "task"), hand.empty(hand.curls(), values, "curls")]
    (gap,) = [x for x in trueup.gaps(robot, logs).gaps if x.kind == "proprioception"]
    part = next(part for part in gap.parts if part.name == "RFJ1")
    assert part.wrong and part.region[0] == pytest.approx(0.9, abs=0.1)
    assert (part.entered, gap.entered, part.task_figure > 0.05) == (entered,) * 3


def test_followers_count_from_the_logs_that_have_them():
    log = hand.empty(hand.curls(), {"tendon.FFJ1.slack": 0.3})
    blind = hand.without(hand.empty(hand.curls(), name="blind"), "q.FFJ1", "q.MFJ1", "q.RFJ1")
    logs = [hand.with_hole(log, "q.FFJ1", slice(100, 140)), blind]
    (wrong,) = opened(trueup.gaps("hand", logs)).values()
    assert [name for name in wrong if name.endswith("FJ1")] == ["FFJ1"]


def test_what_the_logs_lack_is_named():
    logs = [hand.without(log, "ball_") for log in hand.both()]
    result = trueup.gaps("hand", logs)
    assert [(x.code, "ball_a.pos_x" in x.needs) for x in result.unchecked] == [("dynamics", True)]
    with pytest.raises(trueup.TrueupError, match="No gap can be measured"):
        trueup.gaps("hand", logs[1:])
    with pytest.raises(trueup.TrueupError, match=r"lacks ball_b\.pos_z"):
        trueup.gaps("hand", hand.without(hand.holding(seconds=3)[0], "ball_b.pos_z"))


@pytest.mark.parametrize(
    ("values", "kinds"),
    [
        ({}, []),
        ({"servo.*.delay": 0.03}, ["proprioception"]),
        ({"ground.friction": 0.05}, ["dynamics"]),
    ],
)
@pytest.mark.slow
def test_a_walker_has_its_gaps_too(values, kinds):
    duck = trueup.load_robot("duck")
    script = Scenario(commands=np.tile([0.2, 0.0, 0.0], (600, 2, 1)), values=values)
    walks = rollout([load_contract(duck).as_deployed()], script, 0, keep_log=True, finer=True)
    sim, rows = trueup.Simulation(duck.on_stand(), 1, values, timestep=0.0025), []
    for target in (targets := walks.logged["target"][:300, 0]):
        rows.append(sim.q[0])
        sim.step(target, 8)
    stand = trueup.Log.from_arrays(np.arange(300) / 50, name="stand", q=rows, target=targets)
    result = trueup.gaps(duck, [stand, episode_log(walks, 0), episode_log(walks, 1)])
    assert len(result.gaps) == 2 and list(opened(result)) == kinds
