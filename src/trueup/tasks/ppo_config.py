"""The PPO settings that a task asks for."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class PpoConfig:
    """The settings of one training run. The defaults suit fine-tuning."""

    envs: int = 256
    """The number of parallel environments."""
    noise: float = 0.1
    """The initial standard deviation of the actions, as a fraction of each joint's compliance."""
    critic_warmup: int = 10
    """The iterations for which the critic learns alone, so that it cannot spoil the policy."""
    epochs: int = 3
    learning_rate: float = 1e-4
    entropy_coef: float = 0.0
    desired_kl: float = 0.02
    discount: float = 0.98
    """The discount factor for each 20 ms, whatever the policy's rate."""
    gae_lambda: float = 0.95
    """A lower value trusts the critic more, and so lets less chance into the advantages."""
    cold_start: bool = False
    """Whether the network is untrained.

    If so, its normaliser is learned, `World.difficulty` rises slowly, and the samples of a
    symmetric task are mirrored.
    """
    bias_search: bool = False
    """Whether a policy that often fails first gets a search for an action gain and offsets."""


FROM_SCRATCH = PpoConfig(
    envs=384,
    noise=0.35,
    critic_warmup=0,
    epochs=2,
    learning_rate=1e-3,
    entropy_coef=3e-3,
    cold_start=True,
)
