"""Reading what an rsl_rl checkpoint leaves out from the agent.yaml of its run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from trueup.errors import TrueupError, parse_errors
from trueup.files import MEGABYTE, read_text

_MAX_BYTES = MEGABYTE // 16
_NULLS = ("", "~", "null", "Null", "NULL")
_FLAGS = {"true": True, "false": False}
_CLASSES = (
    "ActorCritic",
    "ActorCriticRecurrent",
    "StudentTeacher",
    "StudentTeacherRecurrent",
    "MLPModel",
    "RNNModel",
)


@dataclass(frozen=True, kw_only=True)
class AgentConfig:
    """The settings of the network that acts, which is the student after distillation."""

    path: Path
    activation: str | None
    hidden_sizes: list[int] | None
    """The widths of the hidden layers, where -1 stands for that of the input."""
    normalises: set[bool]
    """What each flag for the normaliser says. A file can hold the flags of several versions."""
    distribution: str | None
    """The name of the distribution's class in rsl_rl 5, for the runs of any version."""
    action_range: tuple[float, float]
    """The range of a Beta distribution."""
    action_clip: float | None


def read_agent_config(path: Path, is_student: bool) -> AgentConfig:
    """Read the file as Isaac Lab and mjlab write it. No tag in it makes an object."""
    with parse_errors(path, "the agent.yaml of an rsl_rl run", "Mend or remove it."):
        whole = YAML(typ="base", pure=True).load(read_text(path, _MAX_BYTES))
        if not isinstance(whole, dict):
            raise ValueError("it holds no table")
        role = "student" if is_student else "actor"
        own, shared = _table(whole, role), _table(whole, "policy")
        model = own or shared
        if (name := _class_name(model)) not in (None, *_CLASSES):
            raise TrueupError(
                f"{path}: the network is a {name:.60}, whose code is not in the checkpoint. "
                "Export the policy to TorchScript or ONNX."
            )
        sizes = model.get("hidden_dims" if own else f"{role}_hidden_dims")
        flags = (
            _text(model, "obs_normalization" if own else f"{role}_obs_normalization"),
            _text(whole, "empirical_normalization"),
        )
        distribution = _table(model, "distribution_cfg")
        is_doubled = (_text(model, "state_dependent_std") or "").lower() == "true"
        low, high = distribution.get("action_range", (-1, 1)) if _is_beta(distribution) else (-1, 1)
        clip = _text(whole, "clip_actions")
        if clip is not None and not float(clip) > 0:
            raise ValueError("clip_actions is not positive")
        return AgentConfig(
            path=path,
            activation=_text(model, "activation"),
            hidden_sizes=[int(each) for each in sizes] if isinstance(sizes, list) else None,
            normalises={_FLAGS[flag.lower()] for flag in flags if flag},
            distribution=_class_name(distribution)
            or ("HeteroscedasticGaussianDistribution" if is_doubled else None)
            or ("GaussianDistribution" if distribution else None),
            action_range=(float(low), float(high)),
            action_clip=None if clip is None else float(clip),
        )


def _is_beta(distribution: dict[str, Any]) -> bool:
    return _class_name(distribution) == "BetaDistribution"


def _class_name(table: dict[str, Any]) -> str | None:
    name = _text(table, "class_name")
    is_own = name is not None and name.startswith("rsl_rl.")
    return name.replace(":", ".").rpartition(".")[2] if name and is_own else name


def _table(table: dict[str, Any], key: str) -> dict[str, Any]:
    return value if isinstance(value := table.get(key), dict) else {}


def _text(table: dict[str, Any], key: str) -> str | None:
    """Return a scalar. Isaac Lab writes a setting that was never made as an empty table."""
    return value if isinstance(value := table.get(key), str) and value not in _NULLS else None
