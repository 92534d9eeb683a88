"""Fit a robot with mujoco.sysid and score the fit on held-out logs.

    python run_sysid.py so101 --shared DIR

Needs `mujoco[sysid]`. The fit sees only the `train/` logs and uses every core. Each `test/` log
is then replayed whole and open loop, and the errors are pooled over logs, samples and joints.
The replay keeps mujoco.sysid's conventions (commands interpolated, sensors stamped one step
late), because its parameters were fitted under them.

The last line of output is a JSON object: `rmse` and `mae` in rad, `seconds` for the wall time
of the fit and, for the Go2, `second_robot_rmse` in rad.
"""

import argparse
import csv
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from mujoco import sysid

# Without its optional dependencies, mujoco.sysid imports silently as an empty module.
if not hasattr(sysid, "optimize"):
    raise SystemExit("mujoco.sysid lacks its dependencies. Run: pip install 'mujoco[sysid]'")

TIMESTEP = 0.005  # s
ITERATIONS = 5

SO101_JOINTS = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll"]
GO2_JOINTS = [
    f"{leg}_{part}_joint" for leg in ("FL", "FR", "RL", "RR") for part in ("hip", "thigh", "calf")
]


@dataclass(frozen=True)
class Log:
    """One recording and the model that replays it, with columns in the model's joint order."""

    name: str
    spec: mujoco.MjSpec
    times: np.ndarray
    """Time stamps in s from the first row, shape (rows,)."""
    commands: np.ndarray
    """Commanded positions in rad, shape (rows, joints)."""
    positions: np.ndarray
    """Measured positions in rad, shape (rows, joints)."""
    initial_velocity: np.ndarray
    """Measured velocities of the first row in rad/s, shape (joints,)."""


@dataclass(frozen=True)
class Problem:
    """What to fit, on which logs and with which settings."""

    train: list[Log]
    test: list[Log]
    parameters: sysid.ParameterDict
    transform: sysid.SignalTransform
    optimizer_options: dict[str, float]
    second_robot: list[Log]


def load_spec(path: Path, joints: list[str]) -> mujoco.MjSpec:
    """Load a model without contacts, put a sensor on each of `joints` and weld the others."""
    spec = mujoco.MjSpec.from_file(str(path))
    spec.option.timestep = TIMESTEP
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    for element in (
        *spec.keys,
        *(actuator for actuator in spec.actuators if actuator.target not in joints),
        *(joint for joint in spec.joints if joint.name not in joints),
    ):
        spec.delete(element)
    for joint in joints:
        spec.add_sensor(
            name=f"{joint}_position",
            type=mujoco.mjtSensor.mjSENS_JOINTPOS,
            objtype=mujoco.mjtObj.mjOBJ_JOINT,
            objname=joint,
        )
    return spec


def read_sage_table(path: Path, column: str) -> tuple[np.ndarray, np.ndarray]:
    """Read the time stamps (s) and one column of a SAGE table, without the jaw."""
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    times = np.array([float(row["timestamp"]) for row in rows]) * 1e-6
    values = np.array([json.loads(row[column]) for row in rows])
    return times, values[:, : len(SO101_JOINTS)]


def load_so101_log(folder: Path, model_path: Path) -> Log:
    """Load one SAGE motion, whose two tables share their time stamps."""
    _, commands = read_sage_table(folder / "control.csv", "positions")
    times, positions = read_sage_table(folder / "state_motor.csv", "positions")
    _, velocities = read_sage_table(folder / "state_motor.csv", "velocities")
    spec = load_spec(model_path, SO101_JOINTS)
    return Log(folder.name, spec, times - times[0], commands, positions, velocities[0])


def load_go2_log(path: Path, model_path: Path) -> Log:
    """Load one Go2 log and replace the model's motors by PD servos with that log's gains."""
    with np.load(path) as archive:
        columns = {name: archive[name].astype(float) for name in archive}
    spec = load_spec(model_path, GO2_JOINTS)
    # The model orders its motors differently from its joints and from the logs.
    torque_ranges = {motor.target: motor.ctrlrange.copy() for motor in spec.actuators}
    for motor in spec.actuators:
        spec.delete(motor)
    for joint, kp, kd in zip(GO2_JOINTS, columns["kp"], columns["kd"], strict=True):
        servo = spec.add_actuator(
            name=joint,
            target=joint,
            trntype=mujoco.mjtTrn.mjTRN_JOINT,
            forcerange=torque_ranges[joint],
        )
        servo.set_to_position(kp=kp, kv=kd)
    times = columns["time"] - columns["time"][0]
    return Log(
        path.stem, spec, times, columns["des_dof_pos"], columns["dof_pos"], columns["dof_vel"][0]
    )


def load_logs(
    load: Callable[[Path, Path], Log], folder: Path, pattern: str, model_path: Path
) -> list[Log]:
    """Load every log in `folder` that matches `pattern`, in name order."""
    paths = sorted(folder.glob(pattern))
    if not paths:
        raise SystemExit(f"No logs match {folder / pattern}.")
    return [load(path, model_path) for path in paths]


def set_joint_field(
    joint: str, field: str, spec: mujoco.MjSpec, parameter: sysid.Parameter
) -> None:
    """Write a fitted value to one of a joint's fields."""
    if field == "damping":
        # Damping is a polynomial in the velocity; only its linear term is fitted.
        spec.joint(joint).damping[0] = parameter.value[0]
    else:
        setattr(spec.joint(joint), field, parameter.value[0])


def set_stiffness(actuator: str, spec: mujoco.MjSpec, parameter: sysid.Parameter) -> None:
    """Write a fitted kp (N m/rad), and zero kv, which joint damping already stands for."""
    spec.actuator(actuator).set_to_position(kp=parameter.value[0], kv=0.0)


def joint_parameters(spec: mujoco.MjSpec) -> sysid.ParameterDict:
    """Declare armature, damping and dry friction per joint, starting at the model's values."""
    bounds = {
        "armature": (1e-4, 0.5),  # kg m^2
        "damping": (0.0, 5.0),  # N m s/rad
        "frictionloss": (1e-4, 3.0),  # N m
    }
    model = spec.compile()
    parameters = sysid.ParameterDict()
    for joint in spec.joints:
        for field, (lower, upper) in bounds.items():
            start = getattr(model.joint(joint.name), field).copy()
            modifier = partial(set_joint_field, joint.name, field)
            parameters.add(
                sysid.Parameter(f"{joint.name}_{field}", start, lower, upper, modifier=modifier)
            )
    return parameters


def so101_problem(shared: Path) -> Problem:
    """Set up the SO-101 fit: joint parameters, a kp per joint and one delay."""
    model_path = shared / "robots/so101/so101.xml"
    train = load_logs(load_so101_log, shared / "recordings/so101/train", "*/", model_path)
    test = load_logs(load_so101_log, shared / "recordings/so101/test", "*/", model_path)
    parameters = joint_parameters(train[0].spec)
    for joint in SO101_JOINTS:
        # From the model's own kp of 998 N m/rad the fit barely moves.
        modifier = partial(set_stiffness, joint)
        parameters.add(sysid.Parameter(f"{joint}_kp", 15.0, 1.0, 100.0, modifier=modifier))
    # A negative delay (s) is not physical, but allowing one lowers the training error.
    parameters.add(sysid.Parameter("delay", 0.01, -0.1, 0.1))
    # Normalising would let a joint that rests near zero dominate the cost.
    transform = sysid.SignalTransform(normalize=False)
    transform.delay("*_position", parameters["delay"])
    # Dry friction makes the cost rough, so take a wider difference step than the default 1.5e-8.
    return Problem(train, test, parameters, transform, {"eps": 1e-4}, second_robot=[])


def go2_problem(shared: Path) -> Problem:
    """Set up the Go2 fit: joint parameters only, with mujoco.sysid's default settings."""
    model_path = shared / "robots/go2/go2.xml"
    train, test, second_robot = (
        load_logs(load_go2_log, shared / "recordings" / folder, "*.npz", model_path)
        for folder in ("go2/train", "go2/test", "go2-second-robot")
    )
    parameters = joint_parameters(train[0].spec)
    return Problem(train, test, parameters, sysid.SignalTransform(), {}, second_robot)


def as_sequences(log: Log) -> sysid.ModelSequences:
    """Put a log in mujoco.sysid's container."""
    model = log.spec.compile()
    return sysid.ModelSequences(
        name=log.name,
        spec=log.spec,
        sequence_name=log.name,
        initial_state=sysid.create_initial_state(model, log.positions[0], log.initial_velocity),
        control=sysid.TimeSeries.from_control_names(log.times, log.commands, model),
        sensordata=sysid.TimeSeries.from_names(log.times, log.positions, model),
    )


def fit(problem: Problem) -> sysid.ParameterDict:
    """Run mujoco.sysid's default optimiser on the training logs."""
    residual = sysid.build_residual_fn(
        models_sequences=[as_sequences(log) for log in problem.train],
        modify_residual=problem.transform.apply,
    )
    fitted, _ = sysid.optimize(
        problem.parameters, residual, max_iters=ITERATIONS, **problem.optimizer_options
    )
    return fitted


def position_errors(
    parameters: sysid.ParameterDict,
    predicted: sysid.TimeSeries,
    measured: sysid.TimeSeries,
    *_args: Any,
    **_kwargs: Any,
) -> tuple[np.ndarray, sysid.TimeSeries, sysid.TimeSeries]:
    """Compare at every logged row, in rad; the built-in residual drops rows at both ends."""
    names = parameters.keys()
    delay = parameters["delay"].value[0] if "delay" in names else 0.0
    positions = [
        np.interp(measured.times - delay, predicted.times, column) for column in predicted.data.T
    ]
    return np.column_stack(positions) - measured.data, predicted, measured


def score(parameters: sysid.ParameterDict, logs: list[Log]) -> dict[str, float]:
    """Replay `logs` open loop and return the pooled `rmse` and `mae` in rad."""
    residuals, _, _ = sysid.residual(
        parameters.as_vector(),
        parameters,
        [as_sequences(log) for log in logs],
        modify_residual=position_errors,
    )
    errors = np.concatenate([np.ravel(residual) for residual in residuals])
    return {"rmse": float(np.sqrt(np.mean(errors**2))), "mae": float(np.mean(np.abs(errors)))}


def main() -> None:
    """Fit the robot named on the command line and print its scores."""
    problems = {"so101": so101_problem, "go2": go2_problem}
    parser = argparse.ArgumentParser(description="Fit and score a robot with mujoco.sysid.")
    parser.add_argument("robot", choices=problems)
    parser.add_argument(
        "--shared", type=Path, required=True, help="folder that holds robots/ and recordings/"
    )
    arguments = parser.parse_args()
    problem = problems[arguments.robot](arguments.shared)

    start = time.perf_counter()
    fitted = fit(problem)
    seconds = time.perf_counter() - start

    for name, parameter in fitted.items():
        print(f"{name}: {parameter.value[0]:.4g}")
    print(f"training RMSE: {score(fitted, problem.train)['rmse']:.5f} rad")
    result = score(fitted, problem.test) | {"seconds": seconds}
    if problem.second_robot:
        result["second_robot_rmse"] = score(fitted, problem.second_robot)["rmse"]
    print(json.dumps(result))


if __name__ == "__main__":
    main()
