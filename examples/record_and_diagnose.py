"""Record a virtual pendulum with injected latency, and diagnose that from the log alone."""

from pathlib import Path

import trueup

model = Path(__file__).with_name("pendulum.xml")
ran = trueup.record(model, "virtual", motion="steps", seconds=8, faults=["timing.latency=0.04"])

for finding in trueup.diagnose(model, ran.log).findings:
    if finding.severity == "fault":
        print(f"{finding.code}: {finding.value:.2f} {finding.unit}\n{finding.evidence}")
