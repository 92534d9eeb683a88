"""Fit a model to arrays. A simulation with a weak, delayed servo stands in for your robot."""

from pathlib import Path

import numpy as np

import trueup

model = trueup.load_robot(Path(__file__).with_name("pendulum.xml"))
real = trueup.Simulation(model, values={"servo.pivot.kp": 6.0, "servo.pivot.delay": 0.03})

t = np.arange(0, 12, 0.02)
targets = np.sin(0.5 * t**2)[:, None]
angles = []
for target in targets:
    angles.append(real.q[0])
    real.step(target, steps=4)

result = trueup.fit(model, trueup.Log.from_arrays(t, q=angles, target=targets))
print(result.validation.summary)
print(f"kp: {result.twin['servo.pivot.kp']:.1f} N m/rad")
print(f"delay: {result.twin['servo.pivot.delay']:.3f} s")
