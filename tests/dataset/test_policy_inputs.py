"""Which of a policy's inputs a log shows."""

import balancer
import numpy as np
import pytest
from numpy.testing import assert_allclose

import trueup
from trueup.dataset.policy_inputs import logged_observations, missing_columns, read_ticks
from trueup.policy.contract import load_contract

FUNCTION = {"term": "function", "name": "own", "function": "terms.py:own", "size": 2}


@pytest.fixture(scope="module")
def columns():
    return balancer.drive(balancer.commands(0, 4)[:50])


def bind(folder, term, columns):
    terms = [term if name == "actions" else name for name in balancer.TERMS]
    balancer.write(folder, policy={"observations": terms})
    contract = load_contract(trueup.load_robot(folder, trust_code=True))
    (own,) = (each for each in contract.terms if each.name == "own")
    return contract, own, read_ticks(contract, trueup.Log.from_arrays(**columns))


@pytest.mark.parametrize(
    ("expression", "needed"),
    [
        ("2 * tick.readings.q", None),
        ("tick.readings.temperature > 70", "temp0, ..."),
        ("tick.target", "a0, ..."),
    ],
)
def test_a_function_is_shown_only_if_the_log_has_what_it_reads(
    tmp_path, columns, expression, needed
):
    (tmp_path / "terms.py").write_text(f"def own(tick):\n    return {expression}\n")
    kept = {name: x for name, x in columns.items() if name not in ("a0", "a1")}
    contract, own, ticks = bind(tmp_path, FUNCTION, kept)
    observations, shown = logged_observations(contract, ticks)
    assert missing_columns(contract, ticks).get(own) == needed
    assert shown[own.inputs].ravel().tolist() == [needed is None] * 2
    if needed is None:
        assert_allclose(
            observations[:, own.inputs[0]], 2 * np.column_stack([columns["q0"], columns["q1"]])
        )


def test_an_unstated_term_is_shown_only_by_logged_observations(tmp_path, columns):
    unstated = {"term": "constant", "name": "own", "size": 2}
    contract, own, ticks = bind(tmp_path, unstated, columns)
    observations, shown = logged_observations(contract, ticks)
    assert list(missing_columns(contract, ticks)) == [own]
    assert not shown[own.inputs].any() and shown.sum() == contract.inputs - 2
    contract, _, ticks = bind(tmp_path, unstated, columns | {"obs": observations})
    assert logged_observations(contract, ticks)[1].all()
