import os
import subprocess
import sys

import numpy as np
import pytest
from balancer import save_linear

# The assertion comes first, so that a broken trueup fails before onnxruntime can send anything.
START = "import os, sys, trueup; assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'; "


@pytest.mark.parametrize(
    "program",
    [
        "trueup.Policy(sys.argv[1])",
        "import onnxruntime; onnxruntime.InferenceSession(sys.argv[1])",
    ],
    ids=["ours", "the user's own session"],
)
def test_onnxruntime_keeps_no_device_id_and_queues_no_event(tmp_path, program):
    policy, home = save_linear(tmp_path / "p.onnx", np.eye(2)), tmp_path / "home"
    home.mkdir()
    # With the variables of a CI service, onnxruntime would be silent anyway.
    kept = {name: os.environ[name] for name in ("PYTHONPATH", "SYSTEMROOT") if name in os.environ}
    places = dict.fromkeys(("HOME", "LOCALAPPDATA", "TMPDIR"), str(home))
    settings = kept | places | {"ORT_DISABLE_TELEMETRY": "0"}
    subprocess.run([sys.executable, "-c", START + program, policy], env=settings, check=True)
    assert list(home.iterdir()) == []
