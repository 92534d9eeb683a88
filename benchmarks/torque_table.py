"""Fit the real torques of a Stäubli TX40 and a double pendulum, beside their published values.

    python benchmarks/torque_table.py [--keep DIR]

Neither recording is in a form that trueup reads, and neither model loads in MuJoCo, so this script
writes both anew. Published parameters are scored on the very samples that score the twin.
"""

import re
import tempfile
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np
from measure import HEADING, Figure, make_parser, print_row, trueup

from trueup import load_robot, read_logs
from trueup.dataset.replay_data import make_uncommanded_data
from trueup.identification.inverse_dynamics.regression import predict_torques, regress, with_errors
from trueup.identification.inverse_dynamics.regressor import Regressor
from trueup.identification.inverse_dynamics.samples import (
    TorqueSamples,
    logged_torques,
    make_samples,
)

TX40_RATE = 5000
TX40_GEARS = np.diag([32.0, 32, 45, -48, 45, 32])
TX40_GEARS[5, 4] = 32
TX40_HELD = ((4.0, 5.8), (2.2, 4.0), (0.4, 2.2), (5.8, 7.6))
"""s. Each quarter of the motion is held out in turn."""
PENDULUM_LOGS = ("00", "03", "06", "12")
PENDULUM = """<mujoco model="double pendulum">
  <option timestep="0.002"/>
  <default><joint axis="0 1 0"/></default>
  <worldbody>
    <body name="link1">
      <joint name="joint1"/>
      <inertial pos="0 0 -0.15" mass="0.5" diaginertia="0.002 0.002 0.0002"/>
      <body name="link2" pos="0 0 -0.2">
        <joint name="joint2"/>
        <inertial pos="0 0 -0.25" mass="0.5" diaginertia="0.004 0.004 0.0002"/>
      </body>
    </body>
  </worldbody>
  <actuator><motor joint="joint1"/><motor joint="joint2"/></actuator>
</mujoco>
"""
"""Only the links' lengths are known beforehand. The rest is a round guess."""


def write_robot(folder: Path, xml: str) -> Path:
    """The `pd` law says that the logged torques are not the commands."""
    folder.mkdir(parents=True)
    (folder / "model.xml").write_text(xml)
    (folder / "robot.toml").write_text('model = "model.xml"\n\n[servo]\nlaw = "pd"\n')
    return folder


def write_log(path: Path, t: np.ndarray, q: np.ndarray, tau: np.ndarray) -> Path:
    names = [f"{quantity}{joint}" for quantity in ("q", "tau") for joint in range(q.shape[1])]
    header = ",".join(["t", *names])
    np.savetxt(path, np.column_stack([t, q, tau]), "%.9g", ",", header=header, comments="")
    return path


def tx40_model(urdf: Path) -> str:
    """Without meshes, with an inertia for the flange, and with the wrist's coupling as a tendon."""
    tree = ElementTree.parse(urdf).getroot()
    for link in tree.iter("link"):
        for shape in [*link.findall("visual"), *link.findall("collision")]:
            link.remove(shape)
    tree.find("link[@name='link_6']/inertial/inertia").attrib |= dict.fromkeys(
        ("ixx", "iyy", "izz"), "0.0001"
    )
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(tree, "unicode"))
    wrist = spec.add_tendon(name="motor_6")
    for joint in ("joint_5", "joint_6"):
        wrist.wrap_joint(joint, 1.0)
    spec.compile()
    return spec.to_xml()


def tx40_published(table: Path) -> dict[str, float]:
    """FIGAROH's weighted least squares, each value under the name of its first term."""
    plain = {"fv": "damping", "fs": "friction", "Ia": "armature"}
    values = {}
    for line in table.read_text().splitlines():
        expression, _, _, value, _ = line.split(",")
        kind, motor, at = re.match(r"(fv|fs|Ia|off|[Im]\D*)(m?)(\d)", expression).groups()
        if kind in plain:
            name = f"{'tendon.motor' if motor else 'servo.joint'}_{at}.{plain[kind]}"
        else:
            name = f"tau.joint_{at}.offset" if kind == "off" else f"body.link_{at}.{kind.lower()}"
        values[name] = float(value)
    # Its wrist motor only couples the two joints: what it adds to each alone is in their values.
    for at, quantity in product("56", ("damping", "armature")):
        name = f"servo.joint_{at}.{quantity}"
        values[name] = values.get(name, 0.0) - values[f"tendon.motor_6.{quantity}"]
    return values


def pendulum_published(settings: Path) -> dict[str, float]:
    """DFKI's model in standard parameters, its inertias being about the joints.

    Its friction is `cf atan(100 dq)`, which tends to π/2 times `cf`. Its rotors' inertia across
    the two joints, 0.0006 kg m², has no place here and is left out.
    """
    x = {k: float(v) for k, v in (line.split(":") for line in settings.read_text().splitlines())}
    values = {}
    for at in "12":
        values |= {
            f"body.link{at}.iyy": x[f"I{at}"],
            f"body.link{at}.mz": -x[f"m{at}"] * x[f"r{at}"],
            f"body.link{at}.mass": x[f"m{at}"],
            f"servo.joint{at}.armature": (x["gr"] ** 2 + (at == "1")) * x["Ir"],
            f"servo.joint{at}.damping": x[f"b{at}"],
            f"servo.joint{at}.friction": x[f"cf{at}"] * np.pi / 2,
        }
    return values


def published_errors(folder: Path, held: Path, published: dict[str, float]) -> np.ndarray:
    """The RMSE of each joint, N m, at the lag that suits the published values best."""
    robot, (log,) = load_robot(folder), read_logs(held)
    regressor, logged = Regressor(robot), {log.label: logged_torques(robot, log)}
    samples: list[TorqueSamples] = make_samples(
        regressor, [make_uncommanded_data(robot, log)], logged
    )
    standard = np.zeros(len(regressor.names))
    standard[[regressor.names.index(name) for name in published]] = list(published.values())
    errors = [
        np.concatenate([each.columns @ standard - each.torque(lag) for each in samples])
        for lag in np.arange(-20, 21) / 1000
    ]
    return min((np.sqrt(np.square(each).mean(axis=0)) for each in errors), key=np.linalg.norm)


def fitted_on_all(folder: Path, folds: dict[str, tuple[list[Path], Path]]) -> tuple[dict, float]:
    """The values, and their RMSE over the folds' held-out parts, which here they have seen."""
    robot, (train, held) = load_robot(folder), next(iter(folds.values()))
    logs, parts = read_logs([*train, held]), read_logs([held for _, held in folds.values()])
    logged = {log.label: logged_torques(robot, log) for log in (*logs, *parts)}
    found = regress(robot, [make_uncommanded_data(robot, log) for log in logs], logged)
    twin, errors = robot.with_values(found.values), []
    for log in parts:
        predicted = predict_torques(robot, twin, found, [make_uncommanded_data(robot, log)], logged)
        errors.append(with_errors(found, predicted).after)
    return found.values, float(np.sqrt(np.mean(np.square(errors))))


def cross_validate(
    case: str, robot: Path, folds: dict[str, tuple[list[Path], Path]], published: dict[str, float]
) -> list[dict]:
    fits, squares = [], []
    for at, (name, (train, held)) in enumerate(folds.items()):
        out = robot.with_name(f"{robot.name}-twin-{at}")
        fits.append(fit := trueup("fit", robot, *train, "--validate", held, "--out", out))
        theirs = np.sqrt(np.square(published_errors(robot, held, published)).mean())
        errors = [fit["validation"][side]["rmse"] for side in ("before", "after")]
        squares.append(np.square([*errors, theirs]))
        print(f"| {case}, {name} held out | RMSE, mN m: original, twin, published | ", end="")
        print(f"{', '.join(f'{1000 * x:.0f}' for x in (*errors, theirs))} | | |", flush=True)
    before, after, theirs = 1000 * np.sqrt(np.mean(squares, axis=0))
    print_row(case, (Figure("original, RMSE over all folds, mN m", before),))
    print_row(case, (Figure("twin, RMSE over all folds, mN m", after, round(theirs, 1)),))
    whole, seen = fitted_on_all(robot, folds)
    print_row(case, (Figure("fitted on all, as the published were, mN m", 1000 * seen),))
    for name in (n for n in published if re.fullmatch(r"servo.joint_[123].(damping|friction)", n)):
        off = 100 * abs(whole[name] / published[name] - 1)
        print_row(case, (Figure(f"`{name}`, fitted on all: off by, %", off, 15),))
    print_row(case, (Figure("time of a fit, s", np.median([fit["seconds"] for fit in fits])),))
    return fits


def beside_published(
    case: str, fits: list[dict], published: dict[str, float], names: list[str]
) -> None:
    """The first fold's base parameters, and the range over all folds."""
    bases = [{each["name"]: each for each in fit["torque"]["base_parameters"]} for fit in fits]
    for name in names:
        own, values = bases[0][name], [base[name]["value"] for base in bases]
        theirs = sum(share * published.get(term, 0.0) for term, share in own["terms"].items())
        print(
            f"| {case} | base `{name}`, {own['unit']} | {own['value']:.4g} ± "
            f"{own['deviation']:.2g} | {min(values):.4g} to {max(values):.4g} | "
            f"published {theirs:.4g} |"
        )


def tx40(source: Path, scratch: Path) -> None:
    angles, torques = (
        np.loadtxt(source / f"{name}_data.csv", delimiter=",", skiprows=1)
        for name in ("pos_read", "curr")
    )
    q = np.linalg.solve(TX40_GEARS, angles.T).T + np.array([0, -1, 1, 0, 0, 0]) * np.pi / 2
    t, tau = np.arange(len(q)) / TX40_RATE, torques @ TX40_GEARS
    robot = write_robot(scratch / "tx40", tx40_model(source / "model/tx40_mdh_modified.urdf"))
    folds = {}
    for start, stop in TX40_HELD:
        parts = {"before": t < start, "after": t >= stop, "held": (t >= start) & (t < stop)}
        *train, held = (
            write_log(scratch / f"tx40-{start}-{name}.csv", t[rows], q[rows], tau[rows])
            for name, rows in parts.items()
        )
        folds[f"{start} to {stop} s"] = train, held
    published = tx40_published(source / "TX40_bp_5.csv")
    fits = cross_validate("TX40", robot, folds, published)
    frictions = [f"servo.joint_{at}.{x}" for at in "123" for x in ("damping", "friction")]
    for name in frictions:
        values = [p["value"] for fit in fits for p in fit["parameters"] if p["name"] == name]
        worst = 100 * np.abs(np.array(values) / published[name] - 1).max()
        title = f"`{name}` {values[0]:.2f} against {published[name]:.2f}: worst fold off by, %"
        print_row("TX40", (Figure(title, worst, 15),))
    beside_published("TX40", fits, published, ["body.link_1.izz", "body.link_2.mx", *frictions])


def pendulum(source: Path, scratch: Path) -> None:
    logs = []
    for number in PENDULUM_LOGS:
        table = np.genfromtxt(source / f"trajectory_{number}.csv", delimiter=",", names=True)
        q, tau = (np.column_stack([table[f"{x}_meas{at}"] for at in "12"]) for x in ("pos", "tau"))
        logs.append(write_log(scratch / f"pendulum-{number}.csv", table["time"], q, tau))
    folds = {
        f"log {number}": ([log for log in logs if log != held], held)
        for number, held in zip(PENDULUM_LOGS, logs, strict=True)
    }
    published = pendulum_published(source / "published/model_3.0/model_parameters.yml")
    fits = cross_validate(
        "Double pendulum", write_robot(scratch / "pendulum", PENDULUM), folds, published
    )
    names = [each["name"] for each in fits[0]["torque"]["base_parameters"]]
    beside_published("Double pendulum", fits, published, [n for n in names if "tau." not in n])


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--keep", type=Path, help="a new folder for the models, logs and twins")
    options = parser.parse_args()
    print(HEADING)
    with tempfile.TemporaryDirectory() as scratch:
        tx40(options.shared / "recordings/tx40", options.keep or Path(scratch))
        pendulum(options.shared / "recordings/double-pendulum", options.keep or Path(scratch))


if __name__ == "__main__":
    main()
