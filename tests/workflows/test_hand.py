from dataclasses import replace

import hand
import numpy as np
import pytest

import trueup
from trueup.demos.virtual_hand import virtual_hand
from trueup.exporters.report import ExportReport
from trueup.hardware.runtime.safety import SafetyLimits, SafetyMonitor
from trueup.policy.contract import load_contract
from trueup.robot.load import reconfigure
from trueup.robot.twin import write_twin
from trueup.signals.statistics import median
from trueup.sim.rollout import Scenario, rollout
from trueup.tasks.baoding import Baoding
from trueup.tasks.jolts import jolted
from trueup.tasks.periodic import (
    PeriodicPolicy,
    PhaseTracker,
    find_cycle,
    last_action_term,
    refine_cycle,
)


def test_the_shipped_policy_turns_other_balls_with_slack_tendons():
    virtual = virtual_hand(hand.robot(), 7).with_values({"touch.*.offset": 0, "touch.*.drift": 0})
    virtual = virtual.with_values({"touch.*.gain": 1, "touch.*.noise": 0})
    contract = load_contract(virtual)
    episodes = Baoding.simulate(contract, 8, 10, 0, finer=True, until_fall=True)
    figures = Baoding.measure(contract, episodes)
    assert figures["rotations"].value > 3 and figures["drop_rate"].value < 0.3


def test_a_run_logs_what_evaluate_counts_and_a_recording_is_empty(tmp_path):
    common = {"seconds": 4, "out": tmp_path, "bringup": tmp_path / "gates"}
    ran = trueup.run("hand", "virtual", override="A test.", keep=False, **common)
    (log,) = trueup.read_logs(ran.log)
    assert ran.passed and {"q.FFJ1", "touch15", "ball_b.pos_z"} <= log.channels.keys()
    between = [
        log.channels[f"ball_a.pos_{x}"].values - log.channels[f"ball_b.pos_{x}"].values
        for x in "xy"
    ]
    running = log.channels["phase"].values == np.median(log.channels["phase"].values)
    angle = np.unwrap(np.arctan2(between[1], between[0])[running])
    rotations = trueup.evaluate("hand", ran.log).metrics["rotations"]
    assert rotations > 1 and rotations == pytest.approx((angle[-1] - angle[0]) / 2 / np.pi, abs=0.1)
    faults = ["tendon.slack:FFJ1=0.2", "touch.stuck:palm"]
    recorded = trueup.record("hand", "virtual", motion="policy", faults=faults, **common)
    findings = trueup.diagnose("hand", recorded.log, quick=True).findings
    assert {f.code for f in findings if f.severity == "fault"} == {"tendon.slack", "touch.stuck"}


def test_turns_are_counted_across_a_trackers_brief_holes_and_spikes():
    (log,) = hand.holding(seconds=5, count=1)
    whole = trueup.evaluate("hand", log).metrics
    flawed = hand.with_hole(hand.with_hole(log, "ball_a", slice(60, 64)), "ball_b", 120, 5.0)
    assert trueup.evaluate("hand", flawed).metrics == pytest.approx(whole, abs=0.01)
    late = trueup.evaluate("hand", hand.with_hole(log, "ball", slice(0, 40))).metrics
    assert late["drop_rate"] == 0 and late["seconds_held"] == pytest.approx(4, abs=0.1)
    with pytest.raises(trueup.TrueupError, match=r"out of sight from 1\.5"):
        trueup.evaluate("hand", hand.with_hole(log, "ball_a", slice(60, 100)))


@pytest.mark.parametrize(("key", "trips"), [("ball_a.position", False), ("touch", True)])
def test_a_tracker_that_loses_a_ball_does_not_stop_the_hand(key, trips):
    robot = hand.robot()
    for value, age in ((np.nan, 0), (0.0, 1)):
        guards, sample = (
            SafetyMonitor(robot, 40, SafetyLimits(moves=True)),
            {"q": robot.home, key: [value] * 3},
        )
        sample = {name: np.array(x) for name, x in sample.items()}
        assert bool(guards.check(2.0, sample, {"q": 2.0, key: 2.0 - age}, None)) == trips


@pytest.mark.parametrize(("counts", "passed"), [(0, True), (40, False)])
def test_bringup_stops_at_pads_that_give_counts_and_have_no_calibration(tmp_path, counts, passed):
    write_twin(hand.robot().with_values({"touch.*.offset": counts}), tmp_path)
    result = trueup.bringup("hand", f"virtual:{tmp_path}", tier="rest", out=tmp_path / "gates")
    assert result.passed == passed


def test_an_export_lists_what_it_leaves_out_of_a_hand():
    robot = hand.robot().with_values({"tendon.FFJ1.slack": 0.2, "object.ball_a.friction": 0.3})
    left = {each.name for each in ExportReport(robot).omissions() if each.value is not None}
    assert {"tendon.FFJ1.slack", "object.ball_a.friction"} <= left
    assert not {"tendon.MFJ1.slack", "object.ball_b.friction"} & left


def test_the_loop_says_that_it_has_no_goal_for_a_hand(tmp_path):
    with pytest.raises(trueup.TrueupError, match="walking alone"):
        trueup.loop("hand", driver="virtual", project=tmp_path)


def test_a_fit_recovers_slack_and_its_twin_keeps_it(tmp_path):
    slack = {"tendon.FFJ1.slack": 0.3, "tendon.MFJ1.slack": 0.1, "tendon.RFJ1.slack": 0.0}
    known = {name: x.value for name, x in hand.robot().parameters.items() if "slack" not in name}
    del known["servo.FFJ2.damping"]
    log = hand.empty(hand.curls(), slack)
    result = trueup.fit("hand", log, set=known, out=tmp_path / "twin", keep=False)
    twin, reported = trueup.load_robot(tmp_path / "twin"), {x.name: x for x in result.parameters}
    for name, value in slack.items():
        assert twin[name] == pytest.approx(value, abs=0.015) and name not in twin.pinned
        assert reported[name].nominal == 0 and reported[name].identified


def test_a_follower_keeps_up_a_cycle_without_a_clock():
    contract, rng = load_contract(hand.robot()), np.random.default_rng(0)
    cycle = PeriodicPolicy(rng.normal(0, 0.3, (5, 13)), np.array(2 * np.pi / 32))
    script = Scenario(commands=np.zeros((64, 1, 3)))
    own = rollout([replace(contract, policy=PhaseTracker(cycle, contract))], script, 0).action[:, 0]
    wanted = cycle.at(2 * np.pi * np.arange(64) / 64)
    assert np.abs(own[32:] - own[:32]).max() < 1e-9
    assert np.linalg.norm(own[:, None] - wanted, axis=2).min(axis=1).max() < 1e-9


def test_the_search_for_a_cycle_repeats_by_its_seed_and_needs_the_last_actions():
    robot = hand.robot()
    first, again = (find_cycle(load_contract(robot), {}, 3, generations=1) for _ in range(2))
    assert np.array_equal(first.weights, again.weights) and first.weights.any()
    terms = [term for term in robot.config.policy.observations if term.term != "actions"]
    deaf = reconfigure(robot, policy=robot.config.policy.model_copy(update={"observations": terms}))
    with pytest.raises(trueup.TrueupError, match="needs `actions`"):
        last_action_term(load_contract(deaf, check_sizes=False))


@pytest.mark.slow
def test_a_motion_that_only_rocks_the_balls_is_refined_until_it_turns_them():
    contract = load_contract(hand.robot())
    usual = hand.mean_cycle(contract)
    weak = replace(usual, weights=np.vstack([usual.weights[:1], 0.6 * usual.weights[1:]]))
    before, after = (
        Baoding.policy_score(cycle.in_contract(contract), {}, 5, brief=True).metrics["rotations"]
        for cycle in (weak, refine_cycle(weak, contract, {}, 0, generations=6))
    )
    assert before < 1 and after > 4


def test_baoding_needs_two_balls(tmp_path):
    with pytest.raises(trueup.TrueupError, match="needs two balls"):
        trueup.train("duck", task="baoding", out=tmp_path / "twin")


def test_the_interval_of_a_median_holds_it_95_times_in_100():
    draws = np.random.default_rng(0).exponential(size=(2000, 32))
    held = [low < np.log(2) < high for low, high in (median(row).interval for row in draws)]
    assert 0.94 < np.mean(held) < 0.99 and median(draws[0, :4]).interval is None


def test_a_jolt_of_the_hand_moves_both_balls_the_other_way():
    sim = trueup.Simulation(hand.robot().with_objects(), 2)
    sim.push([[0.2, 0, 0], [0, 0, 0]])
    assert np.allclose(sim.objects.velocities(), [[[-0.2, 0, 0]] * 2, [[0, 0, 0]] * 2])
    with pytest.raises(trueup.TrueupError, match="A push"):
        trueup.Simulation(hand.robot()).push([0.2, 0, 0])


@pytest.mark.parametrize("period", [0.01, 0.025])
def test_jolts_are_level_and_come_every_two_seconds_at_any_rate(period):
    robot = hand.robot()
    config = robot.config.policy.model_copy(update={"rate": 1 / period})
    contract = load_contract(reconfigure(robot, policy=config))
    still = Scenario(commands=np.zeros((round(100 / period), 40, 3)))
    pushes = np.array(list(jolted(still, contract, np.random.default_rng(0)).pushes.values()))
    assert pushes.any(axis=2).sum() == pytest.approx(40 * 100 / 2, rel=0.07)
    assert np.abs(pushes).max(axis=(0, 1)) == pytest.approx([0.489, 0.489, 0], abs=0.003)
