from sim.conftest import arm, build, pendulum  # noqa: F401
