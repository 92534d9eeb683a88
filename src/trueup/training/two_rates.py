"""rsl_rl's PPO, with a learning rate of its own for the critic."""

from typing import Any

import torch
from rsl_rl.algorithms import PPO

_CRITIC_RATE = 2e-3


class TwoRatePpo(PPO):
    """PPO in which only the actor's rate follows the KL divergence.

    A trained actor needs a low rate. At that rate a new critic would lag, and its errors would lead
    the actor astray.
    """

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        groups = [{"params": list(each.parameters())} for each in (self.actor, self.critic)]
        self.optimizer = torch.optim.Adam(groups, self.learning_rate, fused=True)
        # rsl_rl sets the rate of every group before each step.
        self.optimizer.register_step_pre_hook(
            lambda optimizer, *_: optimizer.param_groups[1].update(lr=_CRITIC_RATE)
        )

    def load(self, loaded_dict: dict[str, Any], load_cfg: Any, strict: bool) -> bool:
        """Restore the networks, Adam's moments and the actor's rate, however they were grouped."""
        saved = loaded_dict["optimizer_state_dict"]
        groups = self.optimizer.state_dict()["param_groups"]
        groups[0]["lr"] = saved["param_groups"][0]["lr"]
        regrouped = {"optimizer_state_dict": saved | {"param_groups": groups}}
        return bool(super().load(loaded_dict | regrouped, load_cfg, strict))
