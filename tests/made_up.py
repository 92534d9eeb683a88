"""Results that are written by hand, for the tests of how they are shown."""

from trueup.diagnosis.result import DiagnoseResult, Resolution, Scope, summarise
from trueup.findings import Alternative, Finding, Separation, Suspect, Symptom, Unchecked

COMMAND = "trueup record 'my robots/duck number two' --driver DRIVER --motion chirp" + (
    " --joint left_knee --joint right_knee"
)
LATE = Finding(
    code="timing.latency",
    severity="fault",
    value=0.062,
    unit="s",
    interval=(0.055, 0.07),
    evidence="Commands take effect 62 ms after they are logged. The replay is then 4 mrad off.",
    fix="Shorten the path to the servos. To see whether the policy tolerates it, run: trueup"
    " margins ROBOT --set 'servo.*.delay=0.062'",
    alternatives=(Alternative(code="servo.damping"),),
    separation=Separation(advice="Hang the robot up, and record this chirp.", command=COMMAND),
    explains=0.85,
    reproduced=True,
)
WEAK = Finding(
    code="servo.weak",
    severity="fault",
    joints=("left_knee",),
    value=0.6,
    interval=(0.52, 0.69),
    evidence="left_knee gives 60% of the torque that its error should produce.",
    fix="Compare its gain with the other servos'.",
)
COUNTED = Finding(
    code="timing.synthetic",
    severity="note",
    evidence="Every row is exactly 20 ms after the last. No real loop is that steady.",
    fix="Log a monotonic clock.",
)


def symptom(code, *causes, log="walk", **fields):
    evidence = {"fall": "It falls at 3.2 s.", "jitter": "The body shakes at 9 Hz."}[code]
    suspects = (Suspect(name="total mass", codes=("body.mass",), status="ruled out"),)
    return Symptom(
        code=code,
        log=log,
        start=1,
        stop=2,
        evidence=evidence,
        causes=causes,
        suspects=suspects,
        **fields,
    )


def result(symptoms=(), findings=(), against=(), replayed=True, policys_own=()):
    scope = Scope(
        symptoms=["jitter", "fall"],
        policys_own=policys_own,
        bus_only=False,
        obstacle=None,
        replayed=replayed,
        is_whole=False,
        against=against,
    )
    return DiagnoseResult(
        passed=not (symptoms or findings),
        summary=summarise(symptoms, findings, scope),
        symptoms=tuple(symptoms),
        findings=tuple(findings),
        unchecked=(Unchecked(code="supply.sag", needs="vbat"),),
        ruled_out=("joint.order", "servo.backlash", "servo.gain", "timing.stale"),
        resolution=(
            Resolution(code="servo.backlash", value=0.021, unit="rad"),
            Resolution(code="servo.gain", value=0.8, unit=""),
            Resolution(code="timing.stale", value=0.02, unit=""),
        ),
        latency=None,
        warnings=("The logs' kp and kd are not used.",),
        against=against,
    )
