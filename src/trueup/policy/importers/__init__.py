"""Reading a policy's contract from the files that its trainer wrote."""

from trueup.policy.importers.compare import disagreements
from trueup.policy.importers.configs import read_configs
from trueup.policy.importers.metadata import read_metadata
from trueup.policy.importers.stated import ImportedConfig

__all__ = ["ImportedConfig", "disagreements", "read_configs", "read_metadata"]
