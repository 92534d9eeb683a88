"""Filters that a check proposes. They reach a finding's fix only once the ranking accepts them."""

from dataclasses import dataclass

from trueup.robot.config.runtime_config import FilterConfig


@dataclass(frozen=True)
class FilterAdvice:
    """A `[[filters]]` entry of robot.toml that may ease a fault."""

    purpose: str
    """The start of the sentence that advises it."""
    entry: FilterConfig

    def words(self) -> str:
        """Return the advice as a sentence that holds the entry's keys."""
        keys = ", ".join(
            f'{key} = "{value}"' if isinstance(value, str) else f"{key} = {value:.3g}"
            for key, value in self.entry.model_dump(exclude_unset=True).items()
        )
        return f"{self.purpose} with a `[[filters]]` entry in robot.toml: {keys}."


def advise_filter(purpose: str, **keys: str | float) -> FilterAdvice:
    """Propose the `[[filters]]` entry with these keys."""
    return FilterAdvice(purpose, FilterConfig.model_validate(keys))
