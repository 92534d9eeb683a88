"""Validation of a driver's table in robot.toml."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from trueup.errors import TrueupError
from trueup.robot.config.robot_config import explain

Settings = TypeVar("Settings", bound=BaseModel)


def checked_settings(kind: type[Settings], name: str, settings: Mapping[str, Any]) -> Settings:
    """Validate the table `[driver.NAME]` against the driver's model of its settings."""
    try:
        return kind.model_validate(dict(settings))
    except ValidationError as error:
        raise TrueupError(f"[driver.{name}] in robot.toml: {explain(error, kind)}") from error
