"""Reading a policy's contract from the files that its trainer wrote."""

from trueup.policy.importers.compare import disagreements
from trueup.policy.importers.configs import read_configs
from trueup.policy.importers.imported_config import ImportedConfig
from trueup.policy.importers.metadata import read_metadata

__all__ = ["ImportedConfig", "disagreements", "read_configs", "read_metadata"]
