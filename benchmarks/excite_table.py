"""A designed motion against a chirp: the intervals and the errors of a fit, in simulation.

Both motions have the same length and limits. Each is played on a robot whose servos differ from the
model's and whose encoders are noisy, and its log is fitted. See docs/benchmarks.md.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from measure import HEADING, Figure, print_row

import trueup
from trueup.dataset.replay_data import make_replay_data
from trueup.excitation.generate import ExciteResult
from trueup.identification.fixed_base.fit import fit_fixed_base, start_fixed_base
from trueup.identification.uncertainty.intervals import FittedParameter
from trueup.progress import silent
from trueup.sim.simulation import Simulation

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
QUANTITIES = ("kp", "kt", "armature", "damping", "friction")
SPREAD = 0.35
"""The greatest logarithm of the factor between a true value and the model's."""
DELAYS, NOISE = (0.005, 0.025), 0.002  # s, rad


def hidden(robot: trueup.Robot, rng: np.random.Generator) -> trueup.Robot:
    factors = np.exp(rng.uniform(-SPREAD, SPREAD, len(QUANTITIES)))
    values = {
        name: robot[name] * factor
        for joint in robot.joints
        for quantity, factor in zip(QUANTITIES, factors, strict=True)
        if (name := f"servo.{joint}.{quantity}") in robot.parameters
    }
    return robot.with_values(values | {"servo.*.delay": rng.uniform(*DELAYS), "servo.*.stick": 1.0})


def played(truth: trueup.Robot, motion: ExciteResult, rng: np.random.Generator) -> trueup.Log:
    sim, angles = Simulation(truth), []
    sim.converge()
    sim.reset(motion.targets[:1])
    sim.step(motion.targets[:1], round(1 / sim.timestep))
    for target in motion.targets:
        angles.append(sim.q[0] + rng.normal(0, NOISE, len(target)))
        sim.step(target[None], round(1 / motion.rate / sim.timestep))
    t = np.arange(len(angles)) / motion.rate
    return trueup.Log.from_arrays(t, joints=truth.joints, target=motion.targets, q=np.array(angles))


def fitted(robot: trueup.Robot, log: trueup.Log, seed: int) -> dict[str, FittedParameter]:
    search = start_fixed_base(robot, [make_replay_data(robot, log)], seed)
    return {each.name: each for each in fit_fixed_base(search, search.run, silent).parameters}


def compare(robot: trueup.Robot, seed: int) -> list[Figure]:
    rng, model = np.random.default_rng([seed, 1]), robot.on_stand().without_contacts()
    truth = hidden(model, rng)
    motions = [trueup.excite(robot, kind=kind, seed=seed) for kind in ("multisine", "chirp")]
    ours, theirs = fits = [fitted(model, played(truth, motion, rng), seed) for motion in motions]
    names = [name for name in ours if name in theirs]
    widths = np.array([[fit[name].high - fit[name].low for name in names] for fit in fits])
    ratios = dict(zip(names, widths[0] / widths[1], strict=True))
    by_quantity = {name.rpartition(".")[2]: f"{ratio:.0%}" for name, ratio in ratios.items()}
    print(f"<!-- seed {seed}, {motions[0].kind}: {by_quantity} -->")
    mean = np.exp(np.mean(np.log(widths[0] / widths[1])))
    figures = [Figure("Interval widths against the chirp's, %", 100 * mean, most=100)]
    for kind, fit in zip(("Design", "Chirp"), fits, strict=True):
        errors = [abs(fit[name].value / truth[name] - 1) for name in names if truth[name]]
        covered = [fit[name].low <= truth[name] <= fit[name].high for name in names]
        figures.append(Figure(f"{kind}: mean error of a value, %", 100 * np.mean(errors)))
        figures.append(Figure(f"{kind}: intervals that cover, %", 100 * np.mean(covered)))
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("robots", nargs="*", default=["arm", "duck"], help="arm, or any ROBOT")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    arguments = parser.parse_args()
    print(HEADING)
    for name in arguments.robots:
        with tempfile.TemporaryDirectory() as scratch:
            (arm := Path(scratch, "arm.xml")).write_text(ARM)
            robot = trueup.load_robot(arm if name == "arm" else name)
            runs = [compare(robot, seed) for seed in arguments.seeds]
        for figures in zip(*runs, strict=True):
            print_row(name, figures)


if __name__ == "__main__":
    main()
