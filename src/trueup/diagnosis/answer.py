"""The answer of a diagnosis in labelled lines, which the terminal and the report both show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from trueup.diagnosis.result import FACTORS, DiagnoseResult, by_need, explanations, named
from trueup.errors import first_sentence, series
from trueup.findings import Finding, Symptom

_FRACTIONS = {
    **dict.fromkeys(("sensor.nan", "sensor.spikes", "timing.stale"), "of rows"),
    **dict.fromkeys(("timing.jitter", "observation.range"), "of ticks"),
    "touch.false_contact": "of rows",
    "timing.bus": "of periods",
    "action.rough": "of the actions' power",
    "observation.mismatch": "error",
    "servo.saturation": "of the time or demand",
    "servo.thermal": "of the torque lost",
}
"""What each value that is a fraction is a fraction of."""


@dataclass(frozen=True)
class Line:
    """One labelled statement, and any shell command that goes with it."""

    label: str
    text: str
    command: str | None = None


@dataclass(frozen=True)
class Answer:
    """What to read first. Each finding of the result appears in exactly one of its parts."""

    blocks: list[list[Line]]
    """The symptoms with their main cause, or else the first fault."""
    others: list[list[Line]]
    """The further causes, and then the faults that are linked to no symptom."""
    notes: list[Line]


def answer(result: DiagnoseResult) -> Answer:
    """Arrange a result so that each symptom stands beside its cause, or beside the lack of one."""
    several = len({x for each in result.findings for x in each.logs} | _logs(result.symptoms)) > 1
    blocks, main, linked = [], list[Finding](), list[Finding]()
    for symptoms, causes in explanations(result.symptoms, result.findings):
        lines = [Line("Symptom", _seen(symptoms, several))]
        lines += _described(causes[0], "Cause") if causes else _unexplained(symptoms, result)
        blocks.append(lines)
        main += causes[:1]
        linked += causes[1:]
    faults = [each for each in result.findings if each.severity == "fault"]
    if faults and not blocks:
        main = faults[:1]
        blocks.append(list(_described(faults[0], "Change" if result.against else "Fault")))
    rest = [each for each in result.findings if each not in main]
    unlinked = [each for each in rest if each not in linked]
    others = [list(_brief(each, "Cause")) for each in rest if each in linked]
    others += [list(_brief(each, "Also")) for each in unlinked if each.severity == "fault"]
    notes = [Line("Note", _claim(each)) for each in unlinked if each.severity == "note"]
    return Answer(blocks, others, notes)


def size_text(
    code: str, value: float, unit: str, interval: tuple[float, float] | None = None
) -> str:
    """Format a finding's value with its unit and its interval, as in `31 ms (95% interval ...)`."""
    scale, suffix = 1.0, f" {unit}".rstrip()
    if unit == "s" and abs(value) < 1:
        scale, suffix = 1000.0, " ms"
    elif code in _FRACTIONS:
        scale, suffix = 100.0, f"% {_FRACTIONS[code]}"
    elif code in FACTORS:
        suffix = " times"
    middle, *ends = (_number(scale * each) for each in (value, *(interval or ())))
    return f"{middle}{suffix}" + (f" (95% interval {ends[0]} to {ends[1]})" if ends else "")


def _size(finding: Finding) -> str:
    """Return a finding's size in words, or nothing if it has none."""
    if finding.value is None:
        return ""
    return size_text(finding.code, finding.value, finding.unit, finding.interval)


def _doubts(finding: Finding) -> list[str]:
    """Return the sentences on how much a finding explains, and on what else would fit the logs."""
    sentences = []
    if finding.reproduced:
        sentences.append(f"It explains {finding.explains:.0%} of the symptom in simulation.")
    elif finding.explains is not None:
        sentences.append("Simulation does not link it to the symptom.")
    elif finding.reproduced is False:
        sentences.append("Simulation could not test whether it is the cause.")
    if finding.alternatives:
        others = series([named(each) for each in finding.alternatives], "or")
        sentences.append(f"The logs would fit {others} about as well.")
    return sentences


def coverage(result: DiagnoseResult) -> str:
    """Return one line that counts the causes that are ruled out and those left unchecked."""
    cleared = f"Causes ruled out: {len(result.ruled_out)}."
    if not result.unchecked:
        return cleared
    need, codes = next(iter(by_need(result.unchecked).items()))
    advice = f" To check {len(codes)} of them, give {need}." * (len(codes) > 2)
    return f"{cleared} Not checked: {len(result.unchecked)}.{advice}"


def _brief(finding: Finding, label: str) -> Iterator[Line]:
    """Yield the short form of a finding that is not the main answer."""
    claim = f"{', '.join(filter(None, [named(finding), _size(finding)]))}."
    yield Line(label, " ".join([claim, first_sentence(finding.evidence), *_doubts(finding)]))
    if finding.fix:
        fix = _fix(finding)
        yield Line("", f"Fix: {fix.text}", fix.command)
    if finding.separation:
        yield Line("", f"Next: {finding.separation.advice}", finding.separation.command)


def _claim(finding: Finding) -> str:
    return f"{named(finding)}. {first_sentence(finding.evidence)}"


def _described(finding: Finding, label: str) -> Iterator[Line]:
    yield Line(label, _claim(finding))
    yield from details(finding, is_cause=label == "Cause")


def details(finding: Finding, *, is_cause: bool = False) -> Iterator[Line]:
    """Yield a finding's size, its fix, how sure it is, and how to become surer."""
    if size := _size(finding):
        yield Line("Size", size)
    if finding.fix:
        yield _fix(finding)
    how = "inferred from" if finding.value is None else "measured in"
    sentences = [f"It is {'fitted to' if finding.interval else how} the logs."]
    if is_cause and not finding.reproduced:
        sentences.append("The signals themselves link it to the symptom.")
    if finding.simulation:
        sentences.append(finding.simulation)
    yield Line("How sure", " ".join(sentences + _doubts(finding)))
    if finding.separation:
        yield Line("Next", finding.separation.advice, finding.separation.command)


def _fix(finding: Finding) -> Line:
    """Return a finding's fix, with any command that ends it set apart so that it can be copied."""
    text, start, rest = finding.fix.partition(": trueup ")
    return Line("Fix", f"{text}:", f"trueup {rest}") if start else Line("Fix", text)


def _unexplained(symptoms: Sequence[Symptom], result: DiagnoseResult) -> Iterator[Line]:
    firsts = [same[0] for same in _by_code(symptoms)]
    simulated = dict.fromkeys(each.simulation for each in firsts if each.simulation)
    yield Line("Cause", " ".join(["Not found.", *(simulated or ["The policy was not simulated."])]))
    advice = dict.fromkeys(each.record_next for each in firsts if each.record_next)
    need = next(iter(by_need(result.unchecked)), "a longer log, in which it happens again")
    yield Line("Next", " ".join(advice) or f"To check more causes, give {need}.")


def _seen(symptoms: Sequence[Symptom], with_logs: bool) -> str:
    sentences = []
    for first, *others in _by_code(symptoms):
        more = f", and likewise in {len(others)} more" if others else ""
        where = f" (in {first.log}{more})" if with_logs else ""
        sentences.append(f"{first.evidence.rstrip('.')}{where}.")
    return " ".join(sentences)


def _by_code(symptoms: Sequence[Symptom]) -> list[list[Symptom]]:
    codes = dict.fromkeys(each.code for each in symptoms)
    return [[each for each in symptoms if each.code == code] for code in codes]


def _logs(symptoms: Sequence[Symptom]) -> set[str]:
    return {each.log for each in symptoms if each.log}


def _number(value: float) -> str:
    return f"{value:z.0f}" if abs(value) >= 100 else f"{value:z.3g}"
