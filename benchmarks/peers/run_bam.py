"""Fit a servo with BAM's M6 model for a fixed time and score the fit on held-out logs.

    python run_bam.py --train FILE... --test FILE... --actuator xl330 --seconds 240

Needs Python 3.12 with better-actuator-models, optuna, cmaes and wandb. BAM runs unpatched,
through its own command line, with its defaults. Its search has no seed option, so the scores
differ between runs. Each test log is replayed whole and open loop by BAM's simulator, and the
errors at the raw time stamps are pooled over logs and samples.

The last line of output is a JSON object: `rmse` and `mae` in rad, and `seconds` for the wall
time of the fit.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from bam.logs import Logs
from bam.model import load_model_from_dict
from bam.simulate import Simulator

TIMESTEP = 0.005  # s
POLL_PERIOD = 0.05  # s


def bam_command(module: str, **options: object) -> list[str]:
    """Build the command line of one of BAM's tools."""
    flags = [f"--{name}={value}" for name, value in options.items()]
    return [sys.executable, "-m", f"bam.{module}", *flags]


def resample(logs: list[Path], folder: Path) -> tuple[Path, Path]:
    """Run `bam.process` on copies of `logs`; return the raw and the processed folder."""
    raw, processed = folder / "raw", folder / "processed"
    raw.mkdir(parents=True)
    processed.mkdir()
    for index, log in enumerate(logs):
        # Numbered, because logs from different folders may share a name.
        shutil.copyfile(log, raw / f"{index}.json")
    command = bam_command("process", raw=raw, logdir=processed, dt=TIMESTEP)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return raw, processed


def read_parameters(path: Path) -> dict[str, Any]:
    """Read BAM's best parameters so far; empty if it has none or is rewriting the file."""
    try:
        return json.loads(path.read_text())
    except (FileNotFoundError, json.JSONDecodeError):
        return {}


def fit(logs: Path, actuator: str, seconds: float, folder: Path) -> tuple[dict[str, Any], float]:
    """Run `bam.fit` for `seconds`; return its best parameters and the wall time taken, in s.

    BAM has no time limit, but saves its best parameters up to five times a second. They are
    read before it is stopped, since stopping it could leave the file half written.
    """
    output = folder / "params.json"
    process = subprocess.Popen(
        bam_command("fit", logdir=logs, output=output, actuator=actuator, model="m6"),
        cwd=folder,
        env=os.environ | {"WANDB_MODE": "disabled"},
        stdout=subprocess.DEVNULL,
    )
    try:
        # BAM creates the file once its imports are done, so they are not charged to the fit.
        while process.poll() is None and not output.exists():
            time.sleep(POLL_PERIOD)
        start = time.perf_counter()
        while process.poll() is None:
            elapsed = time.perf_counter() - start
            if elapsed >= seconds and (parameters := read_parameters(output)):
                return parameters, elapsed
            time.sleep(POLL_PERIOD)
        if process.returncode != 0:
            raise SystemExit(f"bam.fit failed with exit status {process.returncode}.")
        return read_parameters(output), time.perf_counter() - start
    finally:
        process.kill()
        process.wait()


def score(parameters: dict[str, Any], raw: Path, processed: Path) -> dict[str, float]:
    """Replay the processed logs and return the pooled `rmse` and `mae` in rad."""
    errors_per_log = []
    for log in Logs(str(processed)).logs:
        simulator = Simulator(load_model_from_dict(parameters))
        positions, _, _ = simulator.rollout_log(log, simulate_control=True)
        entries = json.loads((raw / Path(log["filename"]).name).read_text())["entries"]
        predicted = np.interp(
            [entry["timestamp"] for entry in entries],
            [entry["timestamp"] for entry in log["entries"]],
            positions,
        )
        errors_per_log.append(predicted - [entry["position"] for entry in entries])
    errors = np.concatenate(errors_per_log)
    return {"rmse": float(np.sqrt(np.mean(errors**2))), "mae": float(np.mean(np.abs(errors)))}


def main() -> None:
    """Fit the logs named on the command line and print the scores."""
    parser = argparse.ArgumentParser(description="Fit and score a servo with BAM's M6 model.")
    parser.add_argument("--train", type=Path, nargs="+", required=True, help="raw logs to fit")
    parser.add_argument("--test", type=Path, nargs="+", required=True, help="raw logs to score")
    parser.add_argument("--actuator", choices=["xl330", "sts3215"], required=True)
    parser.add_argument("--seconds", type=float, default=240.0, help="wall time for the fit")
    arguments = parser.parse_args()
    for log in (*arguments.train, *arguments.test):
        if not log.is_file():
            parser.error(f"{log} is not a file")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _, train = resample(arguments.train, folder / "train")
        test_raw, test = resample(arguments.test, folder / "test")
        parameters, seconds = fit(train, arguments.actuator, arguments.seconds, folder)
        result = score(parameters, test_raw, test) | {"seconds": seconds}
    print(f"parameters: {json.dumps(parameters)}")
    print(json.dumps(result))


if __name__ == "__main__":
    main()
