import pytest
import torch
from rsl_rl.algorithms import PPO
from rsl_rl.models import MLPModel
from rsl_rl.storage import RolloutStorage
from tensordict import TensorDict

from trueup.training.two_rates import TwoRatePpo


def learner(kind, rate):
    torch.manual_seed(0)
    obs, groups = TensorDict({"x": torch.randn(64, 3)}, [64]), {"actor": ["x"], "critic": ["x"]}
    gaussian = {"class_name": "GaussianDistribution"}
    actor = MLPModel(obs, groups, "actor", 2, [8], distribution_cfg=gaussian)
    critic, storage = MLPModel(obs, groups, "critic", 1, [8]), RolloutStorage("rl", 64, 1, obs, [2])
    once = {"num_learning_epochs": 1, "num_mini_batches": 1}
    return kind(actor, critic, storage, learning_rate=rate, **once), obs


def update(ppo, obs):
    """Return how far the weights of the actor and of the critic move at most."""
    with torch.no_grad():
        ppo.process_env_step(obs, ppo.act(obs)[:, 0], torch.ones(64), {})
        ppo.compute_returns(obs)
    weights = [torch.nn.utils.parameters_to_vector(x.parameters()) for x in (ppo.actor, ppo.critic)]
    ppo.update()
    return [
        (torch.nn.utils.parameters_to_vector(network.parameters()) - old).abs().max().item()
        for network, old in zip((ppo.actor, ppo.critic), weights, strict=True)
    ]


def test_the_critic_keeps_its_rate_when_the_actors_is_low():
    # Adam's first step moves each weight by its rate.
    assert update(*learner(PPO, 1e-5)) == pytest.approx([1e-5, 1e-5], rel=0.05)
    assert update(*learner(TwoRatePpo, 1e-5)) == pytest.approx([1e-5, 2e-3], rel=0.05)


@pytest.mark.parametrize("saver", [PPO, TwoRatePpo])
def test_a_checkpoint_with_one_rate_or_two_keeps_the_actors_rate_and_all_moments(saver):
    old, obs = learner(saver, 3e-5)
    update(old, obs)
    new, _ = learner(TwoRatePpo, 1e-3)
    new.load(old.save(), None, strict=True)
    assert new.learning_rate == old.learning_rate
    for name in ("actor", "critic"):
        pairs = zip(*(getattr(each, name).parameters() for each in (old, new)), strict=True)
        for saved, loaded in pairs:
            moments = old.optimizer.state[saved]["exp_avg"], new.optimizer.state[loaded]["exp_avg"]
            assert torch.equal(saved, loaded) and torch.equal(*moments)
    assert update(new, obs)[0] < 1e-4
