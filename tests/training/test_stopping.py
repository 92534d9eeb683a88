import pytest

from trueup.tasks.metrics import PolicyScore
from trueup.training.stopping import Budget, StoppingRule, improves, repair_goal

STEP = 10_000


def ending(test, goal=None, returns=lambda _: 1.0, ramp=0, budget=Budget()):  # noqa: B008
    """Return why and at how many million samples a run ends, from curves over those millions."""
    rule, samples = StoppingRule.starting(0, goal, ramp), 0
    while max((near := rule.fractions(budget, samples, samples // STEP)).values()) < 1:
        samples += STEP
        rule.returns.append(returns(samples / 1e6))
        if samples >= rule.test_at:
            rule.add_test(samples, PolicyScore({}, *test(samples / 1e6)))
    return max(near, key=near.get), samples / 1e6


def test_a_goal_needs_both_the_score_and_no_failures():
    assert ending(lambda x: (0.0, x), goal=0.9) == ("goal", 1.0)
    assert ending(lambda x: (0.03 * (x < 1.4), x), goal=0.9) == ("goal", 1.5)


def test_a_repair_that_has_ended_the_failures_waits_less_for_the_rest_of_its_goal():
    assert ending(lambda _: (0.0, 0.8), goal=0.9) == ("no progress", 0.75)
    assert ending(lambda _: (0.1, 0.8), goal=0.9) == ("no progress", 1.75)


def test_a_plateau_ends_a_run_and_a_slow_rise_does_not():
    reason, millions = ending(lambda x: (0.0, min(x, 2)))
    assert reason == "no progress" and 3.5 <= millions < 4.5
    assert ending(lambda x: (0.0, 1 + x / 10)) == ("samples", 12)


def test_a_rising_return_is_progress_while_every_test_fails():
    assert ending(lambda _: (1.0, 0.0))[1] < 2.5
    assert ending(lambda _: (1.0, 0.0), returns=lambda x: min(x, 5) - 9)[1] > 7


def test_a_rising_return_is_no_progress_once_the_tests_go_well():
    assert ending(lambda _: (0.0, 0.7), returns=lambda x: x)[1] < 2.5


def test_a_curriculum_is_not_taken_for_a_plateau():
    assert ending(lambda _: (0.0, 1.0), returns=lambda x: -x, ramp=4_000_000)[1] > 6


def test_a_count_of_iterations_overrides_the_goal():
    budget = Budget(iterations=300, samples=1)
    assert ending(lambda _: (0.0, 1.0), goal=0.5, budget=budget) == ("iterations", 3)


@pytest.mark.parametrize(
    ("original", "present", "goal"),
    [
        ((0.0, 0.8), (1.0, 0.0), 0.76),
        ((0.0, 0.8), (0.0, 0.79), None),
        ((0.0, 0.8), (0.01, 0.79), 0.8058),
        ((0.5, 0.3), (0.5, 0.3), None),
        ((0.0, -2.0), (0.0, -4.0), -2.1),
    ],
)
def test_a_goal_is_set_only_if_the_twin_has_taken_something_away(original, present, goal):
    original, present = PolicyScore({}, *original), PolicyScore({}, *present)
    assert repair_goal(original, present, lambda: original) == pytest.approx(goal)


@pytest.mark.parametrize(("tested", "goal"), [((0.0, 0.7), 0.665), ((0.2, 0.6), 0.76)])
def test_a_goal_allows_for_randomisation_but_not_for_the_falls_that_it_causes(tested, goal):
    original, present = PolicyScore({}, 0.0, 0.8), PolicyScore({}, 1.0, 0.0)
    assert repair_goal(original, present, lambda: PolicyScore({}, *tested)) == pytest.approx(goal)


@pytest.mark.parametrize(
    ("new", "old", "replaces"),
    [
        ((0.0, 0.803), (0.0, 0.8), False),
        ((0.0, 0.85), (0.0, 0.8), True),
        ((0.1, 0.85), (0.0, 0.8), False),
        ((0.0, -1.99), (0.0, -2.0), False),
        ((0.5, 0.1), (1.0, 0.0), True),
    ],
)
def test_a_gain_within_the_noise_does_not_replace_a_policy(new, old, replaces):
    assert improves(PolicyScore({}, *new), PolicyScore({}, *old)) == replaces
