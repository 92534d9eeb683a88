from importlib.metadata import Distribution, PackageNotFoundError

import trueup
from trueup.experiments.provenance import package_versions


def test_a_package_that_is_not_installed_is_left_out(monkeypatch):
    installed = Distribution.from_name

    def base_install(name):
        if name in ("numba", "pyarrow", "torch", "rsl-rl-lib"):
            raise PackageNotFoundError(name)
        return installed(name)

    monkeypatch.setattr(Distribution, "from_name", base_install)
    versions = package_versions()
    assert versions["trueup"] == trueup.__version__
    assert "mujoco" in versions and not {"numba", "pyarrow", "torch"} & versions.keys()
