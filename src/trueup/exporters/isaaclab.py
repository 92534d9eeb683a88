"""Exports a robot to Isaac Lab, on PhysX."""

from pathlib import Path
from typing import Any

import numpy as np

from trueup.exporters import trainer
from trueup.exporters.python_text import call, fill
from trueup.exporters.report import ExportReport
from trueup.exporters.servos import delay_steps
from trueup.exporters.trainer import Setup, event
from trueup.policy.contract import Contract

WRITTEN_FOR = (
    "Isaac Lab 2.3.2 on Isaac Sim 5. Such exports were checked against its source, and never run"
)
MODULE = "isaaclab_cfg.py"
_UNLIMITED = 1e9
_LOCK_GAINS = (1e6, 1e4)
"""The gains of a drive that replaces a lock, in [N m/rad] and [N m s/rad]."""
_READERS: dict[str, tuple[str, dict[str, Any]]] = {
    "base_lin_vel": ("mdp.base_lin_vel", {}),
    "base_ang_vel": ("mdp.base_ang_vel", {}),
    "projected_gravity": ("mdp.projected_gravity", {}),
    "joint_pos": ("mdp.joint_pos_rel", {}),
    "joint_pos_absolute": ("mdp.joint_pos", {}),
    "joint_vel": ("mdp.joint_vel_rel", {}),
}


def write_isaaclab(report: ExportReport, contract: Contract | None, folder: Path) -> None:
    """Write the model and the config module into `folder`."""
    # Joints and bodies become USD prims, whose names are identifiers.
    setup = trainer.prepare(report, contract, folder, "isaaclab", r"^[0-9]|[^A-Za-z0-9_]")
    robot, flat, model = setup.robot, setup.flat, setup.flat.compiled
    report.carry("servo.stick")
    report.omit("model.contacts", "PhysX's own, with the same friction")
    for part, count in (("equality", model.neq), ("tendon", model.ntendon), ("pair", model.npair)):
        if count:
            report.omit(f"model.{part}", "in robot.xml, but check what the importer makes of it")
    touching = model.geom_contype[:, None] & model.geom_conaffinity != 0
    apart = model.geom_bodyid[:, None] != model.geom_bodyid
    outputs = list(range(len(setup.actions.order)))
    text = fill(
        "isaaclab_cfg.py.txt",
        fix_base=not robot.floating,
        self_collision=robot.config.contacts and bool((touching & apart).any()),
        position=flat.position,
        quaternion=flat.quaternion,
        home=setup.table(flat.home),
        actuators=_actuators(setup),
        events=trainer.numbered(_events(setup)),
        action=trainer.action_term(
            setup, outputs, "joint_names", asset_name="robot", preserve_order=True
        ),
        observations=_observations(setup),
        commands=trainer.commands(setup, asset_name="robot"),
        timestep=setup.timestep,
        decimation=setup.decimation,
        gravity=tuple(robot.model.compiled.opt.gravity.tolist()),
    )
    (folder / MODULE).write_text(text, encoding="utf-8")


def _actuators(setup: Setup) -> dict[str, Any]:
    """Build explicit actuators, which can be delayed, unless the gains need implicit ones."""
    report, explicit = setup.report, all(_is_stable(setup, j) for j in setup.robot.joints)
    delays = delay_steps(report, setup.timestep) if explicit else {}
    if not explicit:
        report.notes.append(
            "The gains need implicit actuators at this timestep: they have no delay."
        )
    actuators = {}
    for joint, values in setup.settings.items():
        limit = values["max_torque"] or _UNLIMITED
        _, least, most = delays.get(joint, (None, None, None))
        actuators[setup.flat.names[joint]] = call(
            "DelayedPDActuatorCfg" if explicit else "ImplicitActuatorCfg",
            joint_names_expr=setup.patterns([joint]),
            stiffness=values["kp"],
            damping=values["kd"],
            **{"effort_limit" if explicit else "effort_limit_sim": limit},
            armature=values["armature"],
            friction=values["friction"],
            dynamic_friction=values["friction"],
            viscous_friction=values["damping"],
            min_delay=least,
            max_delay=most,
        )
    for held in setup.robot.held:
        locked = held.kp is None
        actuators[setup.flat.names[held.name]] = call(
            "ImplicitActuatorCfg",
            joint_names_expr=setup.patterns([held.name]),
            stiffness=_LOCK_GAINS[0] if locked else held.kp,
            damping=_LOCK_GAINS[1] if locked else held.kd,
            effort_limit_sim=_UNLIMITED if locked else held.max_torque or _UNLIMITED,
        )
    return actuators


def _is_stable(setup: Setup, joint: str) -> bool:
    """Return whether an explicit PD loop is stable at this timestep, with a margin of two."""
    model, step, spans = setup.flat.compiled, setup.timestep, setup.spans[joint]
    inverse_inertia = model.dof_invweight0[model.joint(joint).dofadr[0]]
    return bool(inverse_inertia * step * (spans["kp"][1] * step + 2 * spans["kd"][1]) < 2)


def _events(setup: Setup) -> list[tuple[str, Any]]:
    report, events = setup.report, []

    def add(name: str, function: str, selection: Any, **params: Any) -> None:
        events.append((name, event(f"mdp.randomize_{function}", asset_cfg=selection, **params)))

    factors, shifts = trainer.body_ranges(setup)
    for span, bodies in factors.items():
        chosen = setup.select("body", bodies)
        add("mass", "rigid_body_mass", chosen, mass_distribution_params=span, operation="scale")
    for spans, bodies in shifts.items():
        by_axis = dict(zip("xyz", spans, strict=True))
        add("com", "rigid_body_com", setup.select("body", bodies), com_range=by_axis)
    for (kp, kd), joints in setup.varying("kp", "kd").items():
        gains = {"stiffness_distribution_params": kp, "damping_distribution_params": kd}
        add("gains", "actuator_gains", setup.select("joint", joints), **gains, operation="abs")
    for (span,), joints in setup.varying("armature").items():
        params = {"armature_distribution_params": span, "operation": "abs"}
        add("armature", "joint_parameters", setup.select("joint", joints), **params)
    for span, joints in trainer.grouped(_friction_factors(setup)).items():
        params = {"friction_distribution_params": span, "operation": "scale"}
        add("friction", "joint_parameters", setup.select("joint", joints), **params)
    if setup.varying("max_torque"):
        report.omit("torque limits", "fixed, while the gains vary")
    report.carry("ground.friction", "ground.restitution", ranges=True)
    if setup.robot.floating:
        add(
            "ground",
            "rigid_body_material",
            call("SceneEntityCfg", "robot"),
            static_friction_range=report.span("ground.friction"),
            dynamic_friction_range=report.span("ground.friction"),
            restitution_range=report.span("ground.restitution"),
            num_buckets=64,
            make_consistent=True,
        )
    return events


def _friction_factors(setup: Setup) -> dict[str, tuple[float, float]]:
    """Choose the one range that Isaac Lab has for dry and viscous friction, preferring dry."""
    factors = {}
    for joint, values in setup.settings.items():
        own = {
            x: tuple(round(end / values[x], 9) for end in setup.spans[joint][x])
            for x in ("friction", "damping")
            if values[x]
        }
        low, high = next(iter(own.values()), (1.0, 1.0))
        if (low, high) != (1, 1):
            factors[joint] = low, high
        for x in ("friction", "damping"):
            if own[x] != (low, high) if x in own else any(setup.spans[joint][x]):
                setup.report.omit_range(f"servo.{joint}.{x}", "one range for dry and viscous")
    return factors


def _observations(setup: Setup) -> dict[str, Any]:
    terms, report = [], setup.report
    for term, keywords in trainer.observations(setup, _READERS):
        # It becomes an attribute of the group, so the user's own name for it will not do.
        terms.append((term.config.term, call("ObservationTermCfg", **keywords)))
        if np.any(term.config.delay):
            report.omit(f"policy.observations.{term.name}.delay")
        if term.kind.sensor in ("imu", "velocity") and setup.robot.config.imu.site:
            report.omit("imu.site", "read at the root body's centre of mass, in its frame")
    return trainer.numbered(terms)
