"""A fault of 1.5 times the size that a healthy log states is found, if it is put into that log."""

import balancer
import crawler
import numpy as np
import pytest
from crawler import as_log
from scipy.interpolate import CubicSpline

from trueup import Log, diagnose
from trueup.diagnosis.signal_checks.resolution import is_notable, least_fraction

MARGIN = 1.5


def rng():
    return np.random.default_rng(3)


def sizes(result):
    return {each.code: each.value for each in result.resolution}


def found(result):
    return {each.code for each in result.findings}


@pytest.fixture(scope="module")
def long_walk():
    walk = crawler.record(seconds=20)
    volts = 12 + rng().normal(0, 0.02, len(walk["t"]))
    errors = walk["target"] - walk["q"]
    return walk | {"tau": errors / np.quantile(np.abs(errors), 0.9, axis=0), "vbat": volts}


@pytest.fixture(scope="module", params=["clean", "noisy"])
def healthy(request, walker, long_walk):
    noise = {"q": 0.003, "dq": 0.3, "gyro": 0.05, "tau": 0.05, "vbat": 0.05}
    draw, walk = rng().normal, dict(long_walk)
    for name, size in noise.items() if request.param == "noisy" else ():
        walk[name] = walk[name] + draw(0, size, walk[name].shape)
    result = diagnose(walker, as_log(walk), quick=True)
    assert result.findings == ()
    return walk, sizes(result)


def some_rows(walk, fraction):
    return rng().random(len(walk["t"])) < fraction


def repeated(walk, fraction):
    rows = np.maximum.accumulate(np.arange(len(walk["t"])) * ~some_rows(walk, fraction))
    return {"q": walk["q"][rows]}


def spiked(walk, fraction):
    joints = np.eye(8)[rng().integers(8, size=len(walk["t"]))]
    return {"dq": walk["dq"] + 10 * some_rows(walk, fraction)[:, None] * joints}


def clipped(walk, fraction):
    limits = np.where(np.arange(8) == 3, np.quantile(np.abs(walk["tau"][:, 3]), 1 - fraction), 99)
    return {"tau": walk["tau"].clip(-limits, limits)}


FACTORS = {"timing.clock", "imu.units", "action.scale", "observation.scale"}
PLANTED = {
    "timing.clock": lambda s, x: {"t": s["t"] / x},
    "timing.skew": lambda s, x: {"dq": CubicSpline(s["t"], s["dq"])((s["t"] - x).clip(0))},
    "timing.jitter": lambda s, x: {name: each[~some_rows(s, x)] for name, each in s.items()},
    "timing.stale": repeated,
    "imu.units": lambda s, x: {"gyro": s["gyro"] / x},
    "imu.bias": lambda s, x: {"gyro": s["gyro"] - x * np.array([0.6, 0, 0.8])},
    "sensor.spikes": spiked,
    "sensor.quantisation": lambda s, x: {"dq": x * np.round(s["dq"] / x)},
    "servo.saturation": clipped,
    "supply.sag": lambda s, x: {"vbat": s["vbat"] - x * np.abs(np.sin(s["t"]))},
}


def beyond(code, size):
    return size**MARGIN if code in FACTORS else MARGIN * size


@pytest.mark.parametrize("code", PLANTED)
def test_a_walk_shows_what_it_claims_to(walker, healthy, code):
    walk, stated = healthy
    faulty = walk | PLANTED[code](walk, beyond(code, stated[code]))
    assert code in found(diagnose(walker, as_log(faulty), quick=True))


def test_a_short_log_rules_out_less_and_says_what_it_needs(walker, long_walk):
    result = diagnose(walker, as_log({k: x[100:160] for k, x in long_walk.items()}), quick=True)
    needs = {each.code: each.needs for each in result.unchecked}
    assert "longer" in needs["timing.jitter"] and "longer" in needs["sensor.spikes"]


def test_a_robot_at_rest_rules_out_nothing_that_takes_motion(walker, long_walk):
    rest = {name: 0 * x + x[0] for name, x in long_walk.items()} | {"t": long_walk["t"]}
    rest["q"] = 0.0015 * np.round(rest["q"] / 0.0015 + rng().normal(0, 0.3, rest["q"].shape))
    cleared = set(diagnose(walker, as_log(rest), quick=True).ruled_out)
    of_the_clock = {"timing.synthetic", "timing.jitter"}
    assert cleared - of_the_clock == {
        "sensor.nan",
        "sensor.spikes",
        "imu.bias",
        "servo.limit_cycle",
    }


def test_a_lightly_loaded_joint_leaves_saturation_open(walker, long_walk):
    light = long_walk | {"tau": long_walk["tau"] * np.where(np.arange(8) == 3, 0.2, 1)}
    assert "servo.saturation" not in diagnose(walker, as_log(light), quick=True).ruled_out


def test_one_rate_cannot_tell_a_wrong_clock_from_a_wrong_scale(walker, long_walk):
    result = diagnose(walker, as_log(long_walk | {"gyro": None}), quick=True)
    assert "timing.clock" in [each.code for each in result.unchecked]


def ridden(folder, commands, gains=balancer.GAINS):
    """Diagnose a ride under a policy whose gains may differ from those of the policy's file."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(balancer, "GAINS", gains)
        return diagnose(folder, Log.from_arrays(**balancer.drive(commands)), quick=True)


@pytest.mark.parametrize("inputs", [slice(0, 3), slice(3, 6), slice(6, 9), slice(11, 14)])
def test_a_ride_shows_the_scale_error_that_it_claims_to_in_each_input(tmp_path, inputs):
    folder, commands, gains = balancer.write(tmp_path), balancer.commands(0, 12), balancer.GAINS
    size = sizes(ridden(folder, commands))["observation.scale"]
    gains = gains.copy()
    gains[inputs] /= beyond("observation.scale", size)
    assert "observation.scale" in found(ridden(folder, commands, gains))


def test_an_input_that_stays_zero_leaves_its_scale_open(tmp_path):
    commands = balancer.commands(0, 12)
    ride = balancer.drive(commands)
    for name in ("cmd_vx", "cmd_wz"):
        ride[name] = 0 * ride[name]
    for at in range(2):
        ride[f"a{at}"] = ride[f"a{at}"] - commands @ balancer.GAINS[11:, at]
    result = diagnose(balancer.write(tmp_path), Log.from_arrays(**ride), quick=True)
    assert "command" in {x.code: x.needs for x in result.unchecked}["observation.scale"]
    assert "observation.mismatch" in result.ruled_out


@pytest.mark.parametrize("code", ["action.scale", "timing.rate", "action.rough"])
@pytest.mark.parametrize("noise", [0, 0.002])
def test_actions_show_what_they_claim_to(project, tmp_path, code, noise):
    model = (project / "arm.xml").as_posix()
    (tmp_path / "robot.toml").write_text(
        f'model = "{model}"\n[policy]\naction_scale = 0.5\nrate = 50\n'
    )

    def run(scale=1.0, slower=0.0, rough=0.0):
        t = np.arange(600) / (50 - slower) + rng().normal(0, 5e-5, 600)
        actions = np.sin(np.outer(t, [2, 3]))
        actions = 0.3 * (actions + np.sqrt(rough / (1 - rough)) * np.sin(np.outer(t, [90, 99])))
        target = 0.5 * scale * actions + rng().normal(0, noise, actions.shape)
        q = target + rng().normal(0, 1e-3, actions.shape)
        return diagnose(tmp_path, Log.from_arrays(t, q=q, target=target, a=actions), quick=True)

    key = {"action.scale": "scale", "timing.rate": "slower", "action.rough": "rough"}[code]
    assert code in found(run(**{key: beyond(code, sizes(run())[code])}))


@pytest.mark.parametrize("trials", [100, 1000, 20000])
def test_events_at_the_least_fraction_are_notable_nineteen_times_in_twenty(trials):
    counts = rng().binomial(trials, least_fraction(trials, visible=0.5) * 0.5, 4000)
    assert np.mean([is_notable(x, trials) for x in counts]) == pytest.approx(0.95, abs=0.015)
