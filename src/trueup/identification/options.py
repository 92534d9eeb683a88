"""The options of a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from trueup.errors import TrueupError, check_seed
from trueup.identification.problem.stages import stages_with


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """The options of `fit`, under the same names. They are stored with each iteration."""

    set: Mapping[str, float] = field(default_factory=dict)
    mass: float | None = None
    also: Sequence[str] = ()
    bayes: bool = False
    residual: bool = False
    track: Sequence[str] = ()
    seed: int = 0

    def __post_init__(self) -> None:
        check_seed(self.seed)
        stages_with(self.also)
        if self.track:
            self.refuse_search_options("--track follows a twin as it is. Fit it with {} first.")

    def refuse_search_options(self, message: str) -> None:
        """Refuse options that need a replay search. `message` has a `{}` for the flag."""
        asked = {"mass": self.mass is not None, "also": self.also}
        for name, given in (asked | {"bayes": self.bayes, "residual": self.residual}).items():
            if given:
                raise TrueupError(message.format(f"--{name}"))
