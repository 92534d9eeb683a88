from dataclasses import replace

import hand
import numpy as np
import pytest

import trueup
from trueup.calibration.touch import fit_baseline
from trueup.demos.virtual_hand import faulty_pads
from trueup.policy.touch import ContactThreshold, latched

T = np.arange(2400) / 40


def pads(seed=0):
    """Four healthy pads that warm up, one stuck and one dead, in whole counts."""
    rng = np.random.default_rng(seed)
    warmth = 1 - np.exp(-T[:, None] / 5)
    counts = rng.normal([20, 90, 40, 60] + warmth * [30, 10, 0, 25], [1, 4, 2, 3])
    return np.column_stack([counts.round(), np.full((len(T), 2), [1023, 0])])


@pytest.mark.parametrize("seed", range(5))
def test_thresholds_lie_just_above_each_warm_pads_noise(seed):
    found = trueup.calibrate("touch", trueup.Log.from_arrays(T, touch=pads(seed)))
    assert [pad.state for pad in found.pads] == ["ok"] * 4 + ["stuck", "dead"]
    assert 10 < found.warm_up < 25
    for pad, rest, noise in zip(found.pads, (50, 100, 40, 85), (1, 4, 2, 3), strict=False):
        assert pad.rest == pytest.approx(rest, abs=1)
        assert rest + noise < pad.off < rest + 3.5 * noise < pad.on < rest + 6.5 * noise


def test_a_stuck_pad_stays_stuck_through_a_flicker_and_hides_no_other():
    counts = pads()[:, [0, 1, 2, 3, 4, 4, 4]]
    counts[700, 4] = 0
    counts[:, 5] -= np.random.default_rng(0).integers(0, 2, len(T))
    found = trueup.calibrate("touch", trueup.Log.from_arrays(T, touch=counts))
    assert [pad.state for pad in found.pads] == ["ok"] * 4 + ["stuck"] * 3


def test_touch_on_another_clock_than_the_angles_is_refused():
    log = hand.empty(hand.curls(6))
    late = {n: replace(x, t=x.t + 100) for n, x in log.channels.items() if n.startswith("touch")}
    with pytest.raises(trueup.TrueupError, match="share no time"):
        trueup.calibrate("touch", trueup.Log("late", {**log.channels, **late}), robot="hand")


def test_a_pad_that_is_seldom_clear_gets_no_drift_from_its_noise():
    t = np.r_[0, np.linspace(0.6, 5, 60)]
    rests = [
        fit_baseline(t, noise) for noise in np.random.default_rng(0).normal(size=(100, len(t)))
    ]
    assert max(abs(rest.drift) for rest in rests) < 5


def test_pads_that_rest_at_exactly_zero_are_not_called_dead():
    found = trueup.calibrate("touch", trueup.Log.from_arrays(T, touch=np.zeros((len(T), 3))))
    assert [pad.state for pad in found.pads] == ["ok"] * 3


def test_a_run_that_ends_before_the_warm_up_says_so():
    found = trueup.calibrate("touch", trueup.Log.from_arrays(T[:300], touch=pads()[:300]))
    assert "still drift" in found.notes[0]


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"q": pads()}, "has no touch0"),
        ({"touch0": T, "touch2": T}, "touch0 to touch1 are needed"),
        ({"touch": np.where(T[:, None] > 9, np.nan, pads())}, "NaN"),
    ],
)
def test_a_log_that_cannot_be_used_is_refused(columns, words):
    with pytest.raises(trueup.TrueupError, match=words):
        trueup.calibrate("touch", trueup.Log.from_arrays(T, **columns))


def test_the_latch_over_a_log_agrees_with_a_plain_loop():
    counts = np.random.default_rng(0).integers(0, 10, (200, 3)).astype(float)
    on, off, state, expected = np.array([7, 5, 8]), np.array([2, 5, 1]), np.zeros(3, bool), []
    for row in counts:
        state = (row > on) | (state & (row > off))
        expected.append(state)
    assert np.array_equal(latched(counts, on, off), expected)


@pytest.fixture(scope="module")
def calibrated(tmp_path_factory):
    values = faulty_pads(hand.robot(), np.random.default_rng(4))
    # Fingers that are spread the wrong way press on each other, which is no noise of a pad.
    motion = np.tile(hand.curls(10), (4, 1))
    motion[::, hand.robot().joints.index("FFJ4")] = 0.3 * np.sin(np.arange(len(motion)) / 30)
    out = tmp_path_factory.mktemp("touch") / "twin"
    log = hand.empty(motion, values)
    return values, log, trueup.calibrate("touch", log, robot="hand", out=out, keep=False)


def test_fingers_that_touch_each_other_do_not_raise_their_thresholds(calibrated):
    values, log, found = calibrated
    blind = trueup.calibrate("touch", log)
    assert max(a.on - b.on for a, b in zip(blind.pads, found.pads, strict=True)) > 20
    for pad in found.pads:
        stuck = [f"touch.{pad.name}.stuck_{x}" in values for x in ("on", "off")]
        assert pad.state == ("stuck" if stuck[0] else "dead" if stuck[1] else "ok")
        assert any(stuck) or pad.on - pad.rest < 7 * values[f"touch.{pad.name}.noise"]


def test_the_controller_applies_hysteresis_and_ignores_broken_pads(calibrated):
    twin = trueup.load_robot(calibrated[2].out)
    table, controller = twin.config.calibration.touch, trueup.Controller(twin)
    rest, off, on = map(np.array, (table.rest, table.off, table.on))
    inputs = next(x for x in controller.contract.terms if x.name == "touch").inputs[-1]
    series, felt = [(off + on) / 2, on + 1, (off + on) / 2, rest, (off + on) / 2], []
    for counts in series:
        seen = controller.observe(trueup.Readings(q=twin.home[None], touch=counts[None]))
        controller.act(seen)
        felt.append(seen[0, inputs])
    heeded = ~np.isin(twin.config.touch, table.ignored)
    assert np.array_equal(felt, np.outer([0, 1, 1, 0, 0], heeded))
    assert np.array_equal(felt, ContactThreshold(twin).contacts(np.array(series)))
    controller.step(trueup.Readings(q=twin.home[None], touch=np.nan * rest[None]))
    assert controller.faulted[0]


def test_a_calibrated_twin_feels_in_simulation_what_the_plain_model_does(calibrated):
    twin, felt = trueup.load_robot(calibrated[2].out), []
    for robot in (hand.robot(), twin):
        sim = trueup.Simulation(robot.with_objects())
        sim.read()
        sim.step(robot.home, 200)
        felt.append(ContactThreshold(robot).contacts(sim.read().touch)[0])
    heeded = ~np.isin(twin.config.touch, twin.config.calibration.touch.ignored)
    assert felt[1].any() and np.array_equal(felt[0] & heeded, felt[1])


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("rest = [0]\non = [2]\noff = [1]", "has 1 parts"),
        ("rest = [0]\non = [1]\noff = [2]", "rest < off <= on"),
        (f"rest = {[0] * 16}\non = {[2] * 16}\noff = {[1] * 16}\nignored = ['plam']", "palm"),
    ],
)
def test_a_table_that_does_not_suit_the_hand_is_refused(tmp_path, table, words):
    text = hand.robot().config_text.replace('"hand.xml"', repr(str(hand.robot().model.path)))
    (tmp_path / "robot.toml").write_text(f"{text}\n[calibration.touch]\n{table}\n")
    with pytest.raises(trueup.TrueupError, match=words):
        trueup.load_robot(tmp_path)
