"""The faults that trueup can name in a log or inject into a virtual robot."""

from trueup.faults.injectors import Fault, estimates_velocity
from trueup.faults.parsing import inject
from trueup.faults.table import FAULTS, INJECTORS, FaultType

__all__ = ["FAULTS", "INJECTORS", "Fault", "FaultType", "estimates_velocity", "inject"]
