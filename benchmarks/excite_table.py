"""A designed motion against a chirp: the widths of a fit's intervals, on a virtual robot.

Each motion is played by `record` on a robot whose servos differ from the model's and whose
encoders are noisy, and its log is given to `fit`. See docs/fit.md.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from measure import HEADING, Figure, print_row

import trueup
from trueup.excitation import motions
from trueup.excitation.information import find_unknowns, information, narrowing
from trueup.excitation.limits import MotionLimits, make_limits
from trueup.hardware.runtime.command_sources import default_rate
from trueup.logs.writer import write_csv
from trueup.robot.twin import write_twin

ARM = """<mujoco>
  <compiler angle="radian"/>
  <option timestep="0.005" integrator="implicitfast"/>
  <default>
    <joint axis="0 1 0" range="-1.6 1.6" armature="0.03" damping="0.6" frictionloss="0.1"
           solimpfriction="0.9999 0.9999 0.001"/>
    <geom type="capsule" fromto="0 0 0 0.15 0 0" size="0.01"/>
    <position kp="15" forcerange="-6 6"/>
  </default>
  <worldbody>
    <body name="turret">
      <joint name="waist" axis="0 0 1"/>
      <geom fromto="0 0 -0.05 0 0 0" mass="0.2"/>
      <body name="upper">
        <joint name="shoulder"/>
        <geom mass="0.4"/>
        <body name="lower" pos="0.15 0 0">
          <joint name="elbow"/>
          <geom mass="0.3"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position joint="waist"/><position joint="shoulder"/><position joint="elbow"/>
  </actuator>
</mujoco>"""
TRUTH = {"kp": 0.8, "kt": 0.9, "armature": 1.3, "damping": 0.8, "friction": 1.4}
"""Factors on the model's values."""
DELAY, NOISE, SECONDS, AMPLITUDE = 0.015, 0.002, 30.0, 0.5


def hidden(robot: trueup.Robot, folder: Path) -> trueup.Robot:
    values = {
        name: robot[name] * factor
        for joint in robot.joints
        for quantity, factor in TRUTH.items()
        if (name := f"servo.{joint}.{quantity}") in robot.parameters
    }
    folder.mkdir()
    values |= {"servo.*.delay": DELAY, "encoder.noise": NOISE}
    return write_twin(robot.with_values(values), folder, {})


def mean_ratio(ours: dict[str, float], theirs: dict[str, float], names: list[str]) -> float:
    """The geometric mean, in percent."""
    return float(100 * np.exp(np.mean([np.log(ours[name] / theirs[name]) for name in names])))


def write_plain_chirp(limits: MotionLimits, path: Path) -> None:
    """The textbook's: one amplitude throughout, which the top frequency holds down."""
    t = motions.even_times(limits.robot, SECONDS, limits.rate)[:, None]
    slowest, fastest = motions.band(limits.rate)
    turns = t * (slowest + (fastest - slowest) * t / (2 * SECONDS))
    sizes = np.minimum(limits.swing, limits.pace / (2 * np.pi * fastest))
    targets = limits.centre + sizes * np.sin(2 * np.pi * turns)
    write_csv(trueup.Log.from_arrays(t[:, 0], joints=limits.robot.joints, target=targets), path)


def compare(robot: trueup.Robot, seed: int, folder: Path) -> list[Figure]:
    truth, rate = hidden(robot, folder / "truth"), default_rate(robot)
    limits = make_limits(truth, np.arange(len(robot.joints)), AMPLITUDE, rate, standing=False)
    unknowns = find_unknowns(limits.robot)
    firsts = [variable.names[0] for variable in unknowns.variables]
    widths, matrices, figures = {}, {}, []
    for kind in ("multisine", "chirp", "plain"):
        path, options = folder / f"{kind}.csv", {"seconds": SECONDS, "amplitude": AMPLITUDE}
        if kind == "plain":
            write_plain_chirp(limits, path)
        else:
            margins = trueup.excite(robot, out=path, kind=kind, seed=seed, **options).margins
            figures += [Figure(f"{kind}: tightest limit, %", 100 * max(m.used for m in margins))]
            offsets = motions.from_file(robot, path, rate, None).commands - limits.centre
            matrices[kind] = information(limits, unknowns, offsets[:, None])[0]
        run = trueup.record(robot, f"virtual:{truth.folder}", motion=path, out=folder, seed=seed)
        assert run.passed and run.log
        fitted = trueup.fit(robot.on_stand(), run.log, seed=seed, keep=False).parameters
        widths[kind] = {p.name: p.high - p.low for p in fitted if p.high > p.low}
    ours, theirs, plain = widths.values()
    both = [name for name in ours if name in theirs]
    # The prediction is for the parameters that both fits moved, at the noise that they met.
    moved = [index for index, name in enumerate(firsts) if name in both]
    names, sharper = [firsts[index] for index in moved], (unknowns.error / NOISE) ** 2
    predicted = [
        dict(zip(names, narrowing(sharper * matrix[np.ix_(moved, moved)]), strict=True))
        for matrix in matrices.values()
    ]
    for name in names:
        ratios = (mean_ratio(ours, theirs, [name]), mean_ratio(*predicted, [name]))
        print(f"<!-- seed {seed}, {name}: {ratios[0]:.0f}%, predicted {ratios[1]:.0f}% -->")
    return [
        Figure("Interval widths against the chirp's, %", mean_ratio(ours, theirs, both), most=50),
        Figure("The same, predicted, %", mean_ratio(*predicted, names)),
        Figure(
            "Against a chirp of one amplitude, %", mean_ratio(ours, plain, [*ours.keys() & plain])
        ),
        *figures,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("robots", nargs="*", default=["arm", "duck"], help="arm, or any ROBOT")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    print(HEADING)
    for name in arguments.robots:
        with tempfile.TemporaryDirectory() as scratch:
            (arm := Path(scratch, "arm.xml")).write_text(ARM)
            robot = trueup.load_robot(arm if name == "arm" else name)
            seeds = range(arguments.seeds)
            runs = [compare(robot, seed, Path(tempfile.mkdtemp(dir=scratch))) for seed in seeds]
        for figures in zip(*runs, strict=True):
            print_row(name, figures)


if __name__ == "__main__":
    main()
