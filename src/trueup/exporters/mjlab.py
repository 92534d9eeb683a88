"""Exports a robot to mjlab."""

from math import log
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from trueup.exporters import trainer
from trueup.exporters.flat_model import IMU
from trueup.exporters.python_text import RawSource, call, fill
from trueup.exporters.report import ExportReport
from trueup.exporters.servos import delay_steps
from trueup.exporters.trainer import Setup, event
from trueup.policy.contract import Contract
from trueup.robot.held import HeldJoint

WRITTEN_FOR = "mjlab 1.6.1, in which such exports were loaded and stepped"
MODULE = "mjlab_cfg.py"
_MIN_ITERATIONS = 20
"""A solver that is cut short gives one motion in MuJoCo and another in MuJoCo Warp."""
_FLAGS = ("contact", "equality", "limit", "gravity", "filterparent", "spring", "eulerdamp")
_READERS: dict[str, tuple[str, dict[str, Any]]] = {
    "base_lin_vel": ("mdp.builtin_sensor", {"sensor_name": "robot/trueup_velocity"}),
    "base_ang_vel": ("mdp.builtin_sensor", {"sensor_name": "robot/trueup_gyro"}),
    "projected_gravity": ("imu_gravity", {"sensor_name": "robot/trueup_attitude"}),
    "joint_pos": ("mdp.joint_pos_rel", {"biased": True}),
    "joint_pos_absolute": ("joint_pos_absolute", {}),
    "joint_vel": ("mdp.joint_vel_rel", {}),
}


def write_mjlab(report: ExportReport, contract: Contract | None, folder: Path) -> None:
    """Write the model and the config module into `folder`."""
    # mjlab takes all of a name up to its last slash for the entity's prefix.
    setup = trainer.prepare(report, contract, folder, "mjlab", forbidden="/")
    flat, delays = setup.flat, delay_steps(report, setup.timestep)
    report.carry("servo.stick")
    report.carry("servo.offset", ranges=True)
    offsets = {joint: report.robot[f"servo.{joint}.offset"] for joint in report.robot.joints}
    text = fill(
        "mjlab_cfg.py.txt",
        actuators=tuple(_actuator(setup, joint, *delays[joint][1:]) for joint in delays),
        usual_lags=tuple(steps[0] for steps in delays.values()),
        held=tuple(_holder(setup, each) for each in report.robot.held if each.kp is not None),
        position=flat.position,
        quaternion=flat.quaternion,
        home=setup.table(flat.home),
        fitted_events=trainer.numbered(_biases(setup, {j: (x, x) for j, x in offsets.items()})),
        random_events=trainer.numbered(_events(setup)),
        actions=_actions(setup),
        observations=_observations(setup),
        commands=trainer.commands(setup, entity_name="robot"),
        physics=_physics(setup),
        decimation=setup.decimation,
        terrain=call("TerrainEntityCfg", terrain_type="plane") if report.robot.floating else None,
    )
    (folder / MODULE).write_text(text, encoding="utf-8")


def _actuator(setup: Setup, joint: str, least: int, most: int) -> Any:
    values = setup.settings[joint]
    return call(
        # Only the first is integrated implicitly, and only the second does without a gain.
        "BuiltinPositionActuatorCfg" if values["kp"] else "IdealPdActuatorCfg",
        target_names_expr=tuple(setup.patterns([joint])),
        stiffness=values["kp"],
        damping=values["kd"],
        effort_limit=values["max_torque"] or None,
        armature=values["armature"],
        frictionloss=values["friction"],
        viscous_damping=values["damping"],
        **_lags(least, most),
    )


def _holder(setup: Setup, held: HeldJoint) -> Any:
    return call(
        "BuiltinPositionActuatorCfg" if held.kp else "IdealPdActuatorCfg",
        target_names_expr=tuple(setup.patterns([held.name])),
        stiffness=held.kp,
        damping=held.kd,
        effort_limit=held.max_torque or None,
    )


def _lags(least: int, most: int) -> dict[str, Any]:
    return {
        "delay_min_lag": least,
        "delay_max_lag": most,
        "delay_update_period": RawSource("ONCE_AN_EPISODE"),
        "delay_per_env_phase": False,
    }


def _biases(setup: Setup, spans: dict[str, tuple[float, float]]) -> list[tuple[str, Any]]:
    return [
        ("offset", event("dr.encoder_bias", bias_range=span, asset_cfg=setup.select("joint", js)))
        for span, js in trainer.grouped(spans).items()
        if any(span)
    ]


def _events(setup: Setup) -> list[tuple[str, Any]]:
    robot, report = setup.robot, setup.report
    events = _biases(setup, {joint: report.span(f"servo.{joint}.offset") for joint in robot.joints})

    def add(name: str, function: str, selection: Any, **params: Any) -> None:
        events.append((name, event(f"dr.{function}", **params, asset_cfg=selection)))

    def actuators(joints: list[str]) -> Any:
        return call("SceneEntityCfg", "robot", actuator_ids=[robot.joints.index(j) for j in joints])

    factors, shifts = trainer.body_ranges(setup)
    for (low, high), bodies in factors.items():
        # Mass and inertia both grow as exp(2 alpha).
        alphas = log(low) / 2, log(high) / 2
        add("mass", "pseudo_inertia", setup.select("body", bodies), alpha_range=alphas)
    for spans, bodies in shifts.items():
        add("com", "body_com_offset", setup.select("body", bodies), ranges=dict(enumerate(spans)))
    for quantity in ("armature", "damping", "friction"):
        for (span,), joints in setup.varying(quantity).items():
            add(quantity, f"joint_{quantity}", setup.select("joint", joints), ranges=span)
    for (kp, kd), joints in setup.varying("kp", "kd").items():
        add("gains", "pd_gains", actuators(joints), kp_range=kp, kd_range=kd, operation="abs")
    for (span,), joints in setup.varying("max_torque").items():
        add("torque", "effort_limits", actuators(joints), effort_limit_range=span, operation="abs")
    report.carry("ground.friction", ranges=True)
    if setup.flat.feet and "ground.friction" in report.ranges:
        feet, span = setup.select("geom", setup.flat.feet), report.span("ground.friction")
        add("ground", "geom_friction", feet, ranges=span, shared_random=True)
    tilts = [f"imu.tilt_{axis}" for axis in "xyz"]
    report.carry(*tilts, ranges=True)
    if any(name in report.ranges for name in tilts):
        turns = {
            f"{turn}_range": tuple(x - robot[name] for x in report.span(name))
            for turn, name in zip(("roll", "pitch", "yaw"), tilts, strict=True)
        }
        add("imu", "site_quat", setup.select("site", [IMU]), **turns)
    return events


def _actions(setup: Setup) -> dict[str, Any]:
    """Build the action terms. Each keeps the model's joint order, so others need several."""
    natural = list(setup.flat.home)
    places = [natural.index(setup.robot.joints[at]) for at in setup.actions.order]
    runs = np.split(np.arange(len(places)), np.flatnonzero(np.diff(places) < 0) + 1)
    name = "joint_effort" if setup.robot.law == "torque" else "joint_pos"
    terms = [
        trainer.action_term(setup, run.tolist(), "actuator_names", entity_name="robot")
        for run in runs
    ]
    return trainer.numbered([(name, term) for term in terms])


def _observations(setup: Setup) -> dict[str, Any]:
    terms = {}
    for term, keywords in trainer.observations(setup, _READERS):
        least, most = np.broadcast_to(term.config.delay, 2).tolist()
        terms[term.name] = call(
            "ObservationTermCfg", **keywords, **(_lags(least, most) if most else {})
        )
    return terms


def _physics(setup: Setup) -> Any:
    robot = setup.robot
    option = robot.model.compiled.opt
    bits = {flag: int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag.upper()}")) for flag in _FLAGS}
    off = [flag for flag, bit in bits.items() if option.disableflags & bit]
    off += [] if robot.config.contacts or "contact" in off else ["contact"]
    # Servos' damping is integrated like the joints', which Euler alone would not do.
    explicit = option.integrator == mujoco.mjtIntegrator.mjINT_EULER and "eulerdamp" in off
    if option.iterations < _MIN_ITERATIONS:
        setup.report.omit("model.option.iterations", f"up to {_MIN_ITERATIONS}, to converge")
    if option.noslip_iterations:
        setup.report.omit("model.option.noslip_iterations")
    return call(
        "MujocoCfg",
        timestep=setup.timestep,
        integrator="euler" if explicit else "implicitfast",
        cone="elliptic" if option.cone == mujoco.mjtCone.mjCONE_ELLIPTIC else "pyramidal",
        impratio=float(option.impratio),
        iterations=max(int(option.iterations), _MIN_ITERATIONS),
        ls_iterations=max(int(option.ls_iterations), _MIN_ITERATIONS),
        gravity=tuple(option.gravity.tolist()),
        disableflags=tuple(off),
    )
