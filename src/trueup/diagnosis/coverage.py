"""The faults that the logs rule out, and those that they leave unchecked."""

from collections.abc import Sequence

from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.signal_checks.bus_checks import has_bus
from trueup.faults import FAULTS
from trueup.findings import Unchecked


def ruled_out(output: CheckOutput, trajectories: Sequence[Trajectory]) -> tuple[str, ...]:
    """Return the codes that the logs would have shown, and do not show."""
    cleared = (
        output.checked
        - output.undecided.keys()
        - {detail.finding.code for detail in output.details}
    )
    return tuple(code for code in FAULTS if code in cleared and _applies(code, trajectories))


def unchecked(output: CheckOutput, trajectories: Sequence[Trajectory]) -> tuple[Unchecked, ...]:
    """Return the codes that apply but could not be checked, each with what it needs."""

    def needs(code: str) -> str:
        stated = output.undecided.get(code, FAULTS[code].needs)
        if code in output.needs or "a model" not in stated or trajectories[0].robot is None:
            return output.needs.get(code, stated)
        return output.replay_needs or stated.removeprefix("a model, ").removeprefix("and ")

    checked = (output.checked - output.undecided.keys()) | {
        detail.finding.code for detail in output.details
    }
    codes = (code for code in FAULTS if code not in checked and _applies(code, trajectories))
    return tuple(Unchecked(code=code, needs=needs(code)) for code in codes)


def _applies(code: str, trajectories: Sequence[Trajectory]) -> bool:
    robot = trajectories[0].robot
    match FAULTS[code].applies_to:
        case "can":
            return any(has_bus(each.log) for each in trajectories)
        case "touch":
            return bool(robot and robot.config.touch)
        case "coupled":
            return bool(robot and robot.couplings)
        case "floating":
            has_imu = any(x.quaternion is not None or x.gyro_body is not None for x in trajectories)
            return robot.floating if robot else has_imu
        case "policy":
            is_stated = bool(robot and robot.config.policy.model_fields_set)
            return is_stated or any(each.action is not None for each in trajectories)
    return True
