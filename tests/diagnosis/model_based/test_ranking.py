"""The ranking is given findings whose truth is known, some of them harmless."""

from dataclasses import replace

import balancer
import numpy as np
import pytest

from trueup import Log, load_robot
from trueup.dataset.trajectory import read_trajectory
from trueup.diagnosis.advice import advise_filter
from trueup.diagnosis.check_output import FindingDetail
from trueup.diagnosis.model_based.ranking import rank_causes
from trueup.diagnosis.signal_checks.symptoms import find_symptoms
from trueup.findings import Finding, Symptom
from trueup.policy.contract import load_contract
from trueup.progress import silent
from trueup.sim.episode_log import episode_log
from trueup.sim.fault_injection import FaultInjection, changed_reading
from trueup.sim.rollout import Scenario, rollout

LATE = {"servo.*.delay": 0.12}
NOTCH = advise_filter("Filter the gyro", kind="notch", on="gyro", hertz=10.0)


def found(code, values=None, *, injection=None, misfit=0.0, advice=None, **fields):
    finding = Finding(**{"code": code, "severity": "fault", "evidence": "", "fix": "Fix."} | fields)
    injection = injection or (values and FaultInjection(values=values))
    return FindingDetail(finding, None, injection, misfit, advice)


def rank(details, log, contract=None, symptoms=None, fitted=None, progress=silent):
    symptoms = find_symptoms(log) if symptoms is None else symptoms
    details, symptoms = rank_causes(details, symptoms, contract, [log], fitted or {}, 0, progress)
    return [each.finding for each in details], {each.code: each for each in symptoms}


@pytest.fixture(scope="module")
def contract(tmp_path_factory):
    return load_contract(load_robot(balancer.write(tmp_path_factory.mktemp("balancer"))))


@pytest.fixture(scope="module")
def fall(contract):
    """A fall from 120 ms of delay, in stock MuJoCo."""
    columns = balancer.drive(balancer.commands(0, 4), delay_steps=12)
    rows = np.flatnonzero(np.abs(columns["imu_qy"]) > 0.55)[0] + 1
    columns = {name: values[:rows] for name, values in columns.items()}
    log = Log.from_arrays(columns.pop("t"), **columns)
    return read_trajectory(log, contract.robot, contract.actions)


def simulated(contract, injection, speed=0.0):
    scenario = Scenario(commands=np.tile([speed, 0, 0], (300, 1, 1)), **vars(injection))
    log = episode_log(rollout([contract], scenario, 7, keep_log=True), 0)
    return read_trajectory(log, contract.robot, contract.actions)


def test_the_fault_that_causes_the_fall_outranks_one_that_fits_better(contract, fall):
    harmless = found("body.mass", {"body.trunk.mass": 2.2}, misfit=0.9)
    late = found("timing.latency", LATE, misfit=0.1)
    (first, second), symptoms = rank([harmless, late], fall, contract, fitted=LATE)
    assert (first.code, first.reproduced, second.reproduced) == ("timing.latency", True, False)
    assert first.explains > 0.9 and second.explains < 0.1
    assert "without it the twin stays up" in first.simulation
    assert (symptoms["fall"].causes, symptoms["fall"].record_next) == (("timing.latency",), None)


def test_two_faults_that_each_suffice_do_not_hide_each_other(contract, fall):
    backwards = found("joint.sign", injection=FaultInjection(on_targets=np.negative))
    findings, _ = rank([found("timing.latency", LATE), backwards], fall, contract)
    assert [(x.reproduced, x.explains) for x in findings] == [
        (True, pytest.approx(0.5, abs=0.2))
    ] * 2


def test_no_cause_is_named_if_the_twin_stays_up(contract, fall):
    (finding,), symptoms = rank([found("body.mass", {"body.trunk.mass": 2.2})], fall, contract)
    assert (finding.reproduced, finding.explains, symptoms["fall"].causes) == (False, None, ())
    assert "does not reproduce" in symptoms["fall"].simulation
    assert "record the same run again" in symptoms["fall"].record_next


def test_a_fall_from_ordinary_differences_is_left_to_fit(contract, fall):
    fitted = {"servo.left.delay": 0.12, "servo.right.delay": 0.12}
    _, symptoms = rank([], fall, contract, fitted=fitted)
    assert "trueup fit" in symptoms["fall"].record_next


def test_a_policy_that_falls_on_its_own_model_is_blamed_itself(tmp_path, fall):
    useless = load_contract(load_robot(balancer.write(tmp_path, gains=-balancer.GAINS)))
    _, symptoms = rank([found("timing.latency", LATE)], fall, useless)
    assert symptoms["fall"].causes == ()
    assert "on its own model too" in symptoms["fall"].simulation
    assert "to pass, and fix the faults that were found," in symptoms["fall"].record_next


def test_a_fault_that_no_twin_can_have_gets_no_verdict(contract, fall):
    fading = found("servo.thermal", injection=FaultInjection(values={}))
    (_, finding), _ = rank([fading, found("timing.latency", LATE)], fall, contract)
    assert (finding.code, finding.reproduced, finding.simulation) == ("servo.thermal", None, None)


def test_a_lean_is_a_symptom_only_if_the_model_does_not_lean_too(contract):
    nose_heavy = {"body.trunk.com_x": 0.03}
    fault = found("body.com", nose_heavy)
    log = simulated(contract, fault.injection)
    assert rank([fault], log, contract)[1]["drift"].causes == ("body.com",)
    as_built = replace(contract, robot=contract.robot.with_values(nose_heavy))
    assert rank([], log, as_built)[1] == {}


@pytest.mark.parametrize(
    ("entry", "helps"),
    [
        ({"kind": "notch", "on": "gyro", "hertz": 20.0, "width": 20.0}, True),
        ({"kind": "low_pass", "on": "target", "hertz": 2.0}, False),
        ({"kind": "median", "on": "q"}, False),
        ({"kind": "notch", "on": "gyro", "hertz": 36.0}, False),
    ],
    ids=["it helps", "it harms", "it does nothing", "it cannot run"],
)
def test_a_filter_is_advised_only_if_it_helps_the_twin(contract, entry, helps):
    too_large = changed_reading("gyro_body", lambda gyro: gyro * [1, 5, 1])
    fault = found("imu.units", injection=too_large, advice=advise_filter("Filter it", **entry))
    (finding,), symptoms = rank([fault], simulated(contract, too_large, 0.3), contract)
    assert symptoms["jitter"].causes == ("imu.units",)
    assert ("[[filters]]" in finding.fix) == ("With that filter the twin" in finding.fix) == helps


def test_without_a_symptom_nothing_is_simulated_and_no_filter_is_advised(contract, fall):
    steps = []
    details = [
        found("servo.stall"),
        found("body.mass", LATE, misfit=0.1),
        found("servo.weak", misfit=0.3),
        found("timing.skew", severity="note"),
        found("structure.resonance", advice=NOTCH),
        found("joint.sign"),
    ]
    findings, _ = rank(details, fall, contract, [], progress=lambda *step: steps.append(step))
    assert [each.code for each in findings] == [details[x].finding.code for x in (5, 4, 2, 1, 0, 3)]
    assert not steps
    assert {(each.fix, each.reproduced) for each in findings} == {("Fix.", None)}


FALL = Symptom(code="fall", start=8.0)
BODY = Symptom(code="jitter", start=1.0, frequency=10.0)
WHEEL = replace(BODY, joints=("left",))


@pytest.mark.parametrize(
    ("symptom", "code", "fields", "linked"),
    [
        (FALL, "servo.dead", {"since": 6.5}, True),
        (FALL, "servo.dead", {"since": 1.0}, False),
        (FALL, "servo.dead", {"since": 8.5}, False),
        (FALL, "servo.dead", {"since": 6.5, "logs": ("another",)}, False),
        (FALL, "sensor.nan", {"since": 7.5, "severity": "note"}, True),
        (FALL, "sensor.nan", {}, False),
        (FALL, "timing.latency", {}, False),
        (WHEEL, "servo.limit_cycle", {"value": 10.5, "joints": ("left",)}, True),
        (WHEEL, "servo.limit_cycle", {"value": 10.5, "joints": ("right",)}, False),
        (WHEEL, "servo.limit_cycle", {"value": 4.0, "joints": ("left",)}, False),
        (BODY, "structure.resonance", {"value": 10.5}, True),
        (BODY, "structure.resonance", {"value": 7.0}, False),
        (WHEEL, "structure.resonance", {"value": 10.0}, False),
    ],
)
def test_without_a_policy_only_the_signals_link_a_cause(fall, symptom, code, fields, linked):
    symptom = replace(symptom, log=fall.log.name)
    (finding,), symptoms = rank([found(code, advice=NOTCH, **fields)], fall, None, [symptom])
    assert symptoms[symptom.code].causes == (code,) * linked
    assert (symptoms[symptom.code].record_next is None) == linked
    assert ("[[filters]]" in finding.fix) == ("not been tried" in finding.fix) == linked


def test_a_bench_keeps_its_filter_marked_as_untried(fall):
    bench = replace(fall, robot=fall.robot.on_stand())
    (finding,), _ = rank([found("structure.resonance", advice=NOTCH)], bench, None, [])
    assert finding.fix.endswith("hertz = 10. That filter has not been tried in simulation.")


def test_a_motion_that_was_played_is_not_compared_with_the_policy(contract, fall):
    chirp = replace(fall, robot=fall.robot.on_stand(), action=None)
    _, symptoms = rank([], chirp, contract, [replace(WHEEL, log=chirp.log.name)])
    assert symptoms["jitter"].simulation is None
