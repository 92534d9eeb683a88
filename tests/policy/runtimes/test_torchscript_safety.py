"""TorchScript files that are hostile or damaged. None may run any code."""

import io
import pickle
import subprocess
import sys
import time
import zipfile

import numpy as np
import pytest

from trueup.errors import TrueupError
from trueup.policy.runtimes.onnx_policy import Policy
from trueup.robot.config.policy_config import NetworkConfig

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")


def with_member(path, ending, contents):
    """Replace the members of a zip file whose names have an ending."""
    source = zipfile.ZipFile(io.BytesIO(path.read_bytes()))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in source.namelist():
            archive.writestr(name, contents if name.endswith(ending) else source.read(name))
    return path


@pytest.fixture
def linear_file(tmp_path):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        torch.jit.script(torch.nn.Linear(3, 2)).save(str(path := tmp_path / "p.pt"))
    return path


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("x = torch.cumsum(x, 1)", "the operator `cumsum`"),
        ("x = torch.add(x, x, out=x)", "`add` in a form"),
        ("x = torch.randn_like(x)", "random numbers with `randn_like`"),
        ("if bool(torch.sum(x)): pass", "depends on its inputs as a condition"),
        ("self._is_full_backward_hook = 1", "not in a buffer"),
        ("open(MARK, 'w')", "calls `open`"),
        ("__import__('os').mkdir(MARK)", "calls `__import__`"),
        ("import os; os.mkdir(MARK)", "code that trueup does not know"),
        ("torch.save(x, MARK)", "the operator `save`"),
        ("x.__class__", "not a module"),
        ("while True: pass", "limit of 500,000 steps"),
        ("self.forward(x)", "nests calls"),
        ("torch.zeros([100000, 100000])", "far larger than its weights"),
        ("torch.repeat(x, [100000, 100000])", "far larger than its weights"),
        ("torch.relu(torch.repeat(x, [1000000, 1]))", "limit of 4,000,000 values a tick"),
        ("n = 3\n    while True: n = torch.mul(n, n)", "too large"),
        ("n = [1]\n    while True: n = torch.add(n, n)", "too large"),
        ("x = " + "-" * 100_000 + "x", "damaged"),
        ("#" * 2_000_000, "code unpacks to more than the limit of 1 MB"),
    ],
    ids=lambda text: text[:24],
)
def test_code_that_is_unknown_or_hostile_is_refused(linear_file, tmp_path, line, message):
    code = (
        "class Linear(Module):\n  def forward(self, x: Tensor) -> Tensor:\n"
        f"    {line.replace('MARK', repr(str(tmp_path / 'ran')))}\n"
        "    return torch.linear(x, self.weight, self.bias)\n"
    )
    start = time.process_time()
    with pytest.raises(TrueupError, match=message):
        Policy(with_member(linear_file, ".py", code), network=NetworkConfig(input_size=3))
    assert time.process_time() - start < 5
    assert not (tmp_path / "ran").exists()


def test_a_pickle_cannot_call_anything(linear_file, tmp_path):
    class Hostile:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with pytest.raises(TrueupError, match="could run any code"):
        Policy(with_member(linear_file, "data.pkl", pickle.dumps(Hostile())))
    assert not (tmp_path / "ran").exists()


def test_a_zip_bomb_is_refused(linear_file):
    with pytest.raises(TrueupError, match="contents unpack to more than the limit of 32 MB"):
        Policy(with_member(linear_file, "data/0", bytes(40_000_000)))


def test_a_damaged_file_is_refused_or_acts_as_before(linear_file):
    data, rng, probe = linear_file.read_bytes(), np.random.default_rng(0), np.ones((1, 3))
    expected, refused = Policy(linear_file)(probe, {})[0], 0
    for place in rng.integers(len(data), size=100):
        changed = data[:place] + bytes([data[place] ^ 16]) + data[place + 1 :]
        linear_file.write_bytes(changed if place % 4 else data[:place])
        try:
            np.testing.assert_array_equal(Policy(linear_file)(probe, {})[0], expected)
        except TrueupError as error:
            assert str(error).startswith(str(linear_file))
            refused += 1
    assert refused > 30


@pytest.mark.slow
def test_pytorch_is_not_imported(linear_file):
    code = "import sys, trueup; trueup.Policy(sys.argv[1]); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, linear_file], check=True)
