import json

import balancer
import numpy as np
import pytest
import rig
from typer.testing import CliRunner

import trueup
from trueup import TrueupError
from trueup.cli import app
from trueup.dataset.windows import make_windows
from trueup.evaluation.perturbations import find_perturbations
from trueup.experiments import aspects
from trueup.policy.contract import load_contract
from trueup.robot.ranges import fitted_ranges, with_fitted_ranges
from trueup.robot.twin import write_twin
from trueup.sim.ranges import training_ranges
from trueup.sim.replay import predict

DELAY, DAMPING = "servo.elbow.delay", "servo.elbow.damping"


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    """A fit with --bayes of an arm whose kd and damping are unknown: only their sum shows."""
    folder = tmp_path_factory.mktemp("drawn")
    arm = rig.robot(folder, damping=0.3)
    free = (".kd", ".damping", ".friction")
    pinned = [name for name in arm.parameters if not name.endswith(free)]
    (folder / "robot.toml").write_text(
        f'model = "arm.xml"\npinned = {json.dumps(pinned)}\n[servo]\nkd = 0.2\n'
        '[ranges]\n"servo.*.friction" = [0.3, 0.4]\n"servo.*.kd" = [0.0, 5.0]\n'
    )
    for name, targets in (("a", rig.sweep(0, 6)), ("b", rig.steps(1, 6))):
        rig.save(rig.record(rig.arm_xml(), targets), folder / "logs" / f"{name}.csv")
    words = ["fit", folder / "robot.toml", folder / "logs", "--bayes", "--out", folder / "twin"]
    return folder, CliRunner().invoke(app, list(map(str, words)))


def with_ranges(folder, text):
    rig.robot(folder)
    (folder / "robot.toml").write_text(f'model = "arm.xml"\n{text}')
    return trueup.load_robot(folder)


def test_what_cannot_be_separated_is_named_in_the_terminal_the_report_and_the_record(drawn):
    folder, run = drawn
    (found,) = json.loads((folder / "twin/fit.json").read_text())["inseparable"]
    assert {*found["rising"], *found["falling"]} == {"servo.*.kd", "servo.*.damping"}
    words = f"more {found['rising'][0]} for less {found['falling'][0]}"
    assert words in run.stdout and words in (folder / "twin/report.html").read_text("utf-8")


def test_the_stored_posterior_keeps_the_sum_that_the_logs_show(drawn):
    twin = drawn[0] / "twin"
    values = trueup.load_posterior(twin).sample(150, seed=1)
    assert values[DAMPING].std() > 0.1 and len(set(values[DAMPING])) > 50
    total = values[DAMPING] + values["servo.elbow.kd"]
    assert np.quantile(np.abs(total - rig.TRUE["damping"]), 0.9) < 0.03
    assert trueup.Simulation(trueup.load_robot(twin), 150, values).count == 150


def test_a_stated_range_stays_unless_it_misses_and_neither_confounds_a_fit(drawn):
    folder, run = drawn
    before, twin = (trueup.load_robot(each) for each in (folder, folder / "twin"))
    assert twin.config.ranges == {"servo.*.kd": (0.0, 5.0)}
    assert "servo.*.friction is outside its range under [ranges]" in " ".join(run.stderr.split())
    low, high = training_ranges(twin)["servo.elbow.friction"]
    assert low < rig.TRUE["friction"] < high < 0.3
    changes = aspects.changes(before, twin)
    assert aspects.confounded(changes, False) and not aspects.confounded(changes, False, True)


def test_rollouts_from_the_ranges_bracket_an_unseen_log(fitted, project):
    twin, rng = fitted.twin, np.random.default_rng(0)
    assert fitted.ranges == fitted_ranges(twin) and fitted.posterior is None
    (segment,) = rig.trials(twin, *trueup.read_logs(project / "test"))
    windows = make_windows([segment], 0.005, False)
    draws = [{n: rng.uniform(*span) for n, span in fitted.ranges.items()} for _ in range(39)]
    errors = predict(twin, windows, draws) - segment.q
    assert np.mean((errors.min(axis=0) <= 0) & (errors.max(axis=0) >= 0)) > 0.85
    assert np.ptp(errors, axis=0).mean() < 8 * fitted.validation.after.rmse


def test_a_fitted_range_only_widens_training_and_lapses_when_its_value_leaves(tmp_path):
    usual = training_ranges(rig.robot(tmp_path))
    arm = with_ranges(
        tmp_path,
        '[ranges]\n"servo.shoulder.kp" = [11, 13]\n'
        '[fitted_ranges]\n"servo.*.damping" = [0.59, 0.9]\n"servo.*.kp" = [8, 16]\n',
    )
    ranges = training_ranges(arm)
    assert ranges[DAMPING] == (usual[DAMPING][0], 0.9)
    assert (ranges["servo.shoulder.kp"], ranges["servo.elbow.kp"]) == ((11, 13), (8, 16))
    assert training_ranges(arm.with_values({DAMPING: 0.2}))[DAMPING] == pytest.approx((0.17, 0.23))
    assert "servo.elbow.kp" not in training_ranges(trueup.load_robot(arm, {"servo.*.kp": 12}))


def test_margins_expect_what_a_fitted_range_adds_to_the_usual_one(tmp_path):
    robot = trueup.load_robot(balancer.write(tmp_path))
    wide = {f"servo.{joint}.delay": (0.0, 0.07) for joint in robot.joints}
    usual, fitted = (
        find_perturbations(load_contract(each), 0.3, ["servo.*.delay"])[0].expected
        for each in (robot, with_fitted_ranges(robot, wide)[0])
    )
    assert usual[1] < 0.05 and fitted == pytest.approx((0.0, 0.07))


def test_fitted_ranges_are_replaced_and_the_users_text_stays(tmp_path):
    arm = with_ranges(tmp_path, '# Mine.\n[ranges]\n"servo.*.damping" = [0.5, 0.7]  # Measured.\n')
    for name, span in (("first", (0.1, 0.9)), ("second", (0.512345, 0.712345))):
        (tmp_path / name).mkdir()
        before, (arm, lost) = arm, with_fitted_ranges(arm, {DAMPING: span})
        arm = write_twin(arm, tmp_path / name)
        assert not lost and not aspects.changes(before, arm)
    assert arm.config.fitted_ranges == {DAMPING: (0.5123, 0.7124)}
    assert all(arm.config_text.count(x) == 1 for x in ("# Mine.", "# Measured.", "The next fit"))
    moved, lost = with_fitted_ranges(arm.with_values({DAMPING: 1.0}), {DAMPING: (0.9, 1.1)})
    assert lost == [DAMPING] and moved.config.ranges == {"servo.shoulder.damping": (0.5, 0.7)}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "--bayes"),
        ('{"format": 1, "draws": {"a": [1', "not valid JSON"),
        ("[1]", "the file: "),
        ('{"format": 2}', "Upgrade"),
        ('{"format": 1}', "draws: Field required"),
        ('{"format": 1, "draws": {"a": [NaN]}}', "finite"),
        ('{"format": 1, "draws": {"a": [1], "b": [1, 2]}}', "same number"),
    ],
)
def test_a_bad_posterior_is_refused(tmp_path, text, words):
    if text:
        (tmp_path / "posterior.json").write_text(text)
    with pytest.raises(TrueupError, match=words):
        trueup.load_posterior(tmp_path)
