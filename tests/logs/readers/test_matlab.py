import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import eye

from trueup import TrueupError, read_logs
from trueup.logs.readers import matlab

RUN = {"t": np.arange(4) / 50, "q0": np.arange(4.0)}


def test_a_sparse_variable_is_left_out_by_name_and_the_struct_beside_it_is_read(tmp_path):
    savemat(tmp_path / "a.mat", {"run": RUN, "weights": eye(4)})
    (log,) = read_logs(tmp_path / "a.mat")
    assert log.channels["q0"].values.tolist() == [0, 1, 2, 3]
    assert "weights" in log.warnings[0]


def test_the_death_of_the_reading_process_is_one_error(tmp_path, monkeypatch):
    savemat(tmp_path / "a.mat", RUN)
    (tmp_path / "dies.py").write_text("import os; os._exit(139)")
    monkeypatch.setattr(matlab, "_CHILD", tmp_path / "dies.py")
    with pytest.raises(TrueupError, match=r"a damaged one \(it crashed the reader\)"):
        read_logs(tmp_path / "a.mat")
