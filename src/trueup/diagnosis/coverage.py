"""Which causes the logs rule out, and which they leave open."""

from collections.abc import Sequence

from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.signal_checks.bus_checks import has_bus
from trueup.faults import FAULTS
from trueup.findings import Unchecked


def ruled_out(case: CheckOutput, recordings: Sequence[Trajectory]) -> tuple[str, ...]:
    cleared = case.checked - case.doubts.keys() - {lead.finding.code for lead in case.leads}
    return tuple(code for code in FAULTS if code in cleared and _applies(code, recordings))


def unchecked(case: CheckOutput, recordings: Sequence[Trajectory]) -> tuple[Unchecked, ...]:
    def needs(code: str) -> str:
        usual = case.doubts.get(code, FAULTS[code].needs)
        if code in case.needs or "a model" not in usual or recordings[0].robot is None:
            return case.needs.get(code, usual)
        return case.replay_needs or usual.removeprefix("a model, ").removeprefix("and ")

    checked = (case.checked - case.doubts.keys()) | {lead.finding.code for lead in case.leads}
    codes = (code for code in FAULTS if code not in checked and _applies(code, recordings))
    return tuple(Unchecked(code=code, needs=needs(code)) for code in codes)


def _applies(code: str, recordings: Sequence[Trajectory]) -> bool:
    robot = recordings[0].robot
    if FAULTS[code].applies_to == "can":
        return any(has_bus(recording.log) for recording in recordings)
    if FAULTS[code].applies_to == "touch":
        return bool(robot and robot.config.touch)
    if FAULTS[code].applies_to == "coupled":
        return bool(robot and robot.couplings)
    if FAULTS[code].applies_to == "floating":
        has_imu = any(r.quaternion is not None or r.gyro_body is not None for r in recordings)
        return robot.floating if robot else has_imu
    if FAULTS[code].applies_to == "policy":
        stated = bool(robot and robot.config.policy.model_fields_set)
        return stated or any(r.action is not None for r in recordings)
    return True
