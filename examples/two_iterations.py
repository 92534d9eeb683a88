"""Store a model and a guess at its delay as two iterations, and compare their errors."""

from pathlib import Path

import trueup

model = trueup.load_robot(Path(__file__).with_name("pendulum.xml"))
log = trueup.record(model, "virtual", motion="steps", faults=["timing.latency=0.04"]).log

trueup.history(add=model)
trueup.history(add=model.with_values({"servo.pivot.delay": 0.035}), name="later")

compared = trueup.compare("baseline", "later", logs=log)
for aspect, changes in compared.changes.items():
    print(f"{aspect}:", *(change.key for change in changes))
error = compared.simulated["rmse"]
if error.clear and error.difference.value < 0:
    print(f"The error falls from {error.before.value:.4f} to {error.after.value:.4f} rad.")
