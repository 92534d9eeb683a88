import balancer
import numpy as np
import pytest
import torch

import trueup
from trueup.policy.contract import load_contract
from trueup.tasks.walking import Walking
from trueup.training import action_bias
from trueup.training.mlp import Mlp
from trueup.training.network import Network, array, tensor
from trueup.training.vector_env import EnvConfig


def search_of(folder, mlp, **top):
    contract = load_contract(trueup.load_robot(balancer.write(folder, **top)))
    config = EnvConfig(
        contract=contract, task=Walking, command_ranges=Walking.command_ranges(contract)
    )
    return action_bias.ActionBiasSearch(config, mlp, np.ones(2), 0), contract


@pytest.mark.parametrize("squashed", [False, True])
def test_the_folded_network_acts_as_the_one_that_was_tried(tmp_path, squashed):
    rng = np.random.default_rng(0)
    layers = tuple((rng.normal(0, 0.3, (b, a)), rng.normal(size=b)) for a, b in ((14, 8), (8, 2)))
    mlp = Mlp(mean=balancer.MEAN, deviation=balancer.DEVIATION, layers=layers, squashed=squashed)
    search, seen = search_of(tmp_path, mlp)[0], rng.normal(0, 0.1, (5, 14))
    point = np.array([0.2, -0.1, 0.3])
    search.restore({"trim": torch.tensor(point)})
    tried = search.act(seen, np.tile(point, (5, 1)))
    np.testing.assert_allclose(array(Network(search.folded())(tensor(seen))), tried, atol=1e-4)


def test_the_search_takes_out_a_lopsided_action(tmp_path, monkeypatch):
    monkeypatch.setattr(action_bias, "_PAIRS", 16)
    monkeypatch.setattr(action_bias, "_SECONDS", 2.0)
    layer = balancer.GAINS.T, np.array([0.15, 0.15])
    mlp = Mlp(mean=np.zeros(14), deviation=np.ones(14), layers=(layer,))
    search = search_of(tmp_path, mlp)[0]
    for generation in range(6):
        search.improve(generation)
    assert search.folded().layers[0][1].mean() == pytest.approx(0, abs=0.06)


@pytest.mark.parametrize("stop", [0, 2])
def test_a_restored_search_goes_on_as_if_it_had_not_stopped(tmp_path, monkeypatch, stop):
    monkeypatch.setattr(action_bias, "_PAIRS", 4)
    monkeypatch.setattr(action_bias, "_SECONDS", 2.0)
    mlp = Mlp(mean=np.zeros(14), deviation=np.ones(14), layers=((balancer.GAINS.T, np.zeros(2)),))
    whole, resumed = (search_of(tmp_path, mlp)[0] for _ in range(2))
    for generation in range(stop):
        whole.improve(generation)
    torch.save(whole.state(), tmp_path / "state.pt")
    resumed.restore(torch.load(tmp_path / "state.pt", weights_only=True))
    assert resumed.improve(stop) == whole.improve(stop)
    ours, theirs = (search.folded().layers[0][1] for search in (resumed, whole))
    assert np.array_equal(ours, theirs) and ours.any()
