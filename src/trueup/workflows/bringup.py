"""`bringup` tests a robot in tiers, from an emulated device to walking freely."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from trueup.commissioning.bringup import BringupResult, run_tiers
from trueup.errors import TrueupError, check_seed, listing
from trueup.experiments.experiment_log import ExperimentLog, log_iteration
from trueup.experiments.hardware_tests import add_bringup
from trueup.experiments.iteration import Iteration
from trueup.files import BRINGUP, PathLike
from trueup.hardware.runtime.bringup_log import TIERS
from trueup.hardware.runtime.connection import DriverSource, DriverSpec
from trueup.hardware.runtime.operator import Ask
from trueup.hardware.runtime.session import Session
from trueup.policy.contract import load_contract
from trueup.progress import Progress, silent
from trueup.robot.load import RobotSource, load_robot


def bringup(
    robot: RobotSource,
    driver: DriverSource,
    *,
    tier: str = "free",
    resume: bool = False,
    torque: float = 0.3,
    ask: Ask | None = None,
    faults: Sequence[str] = (),
    emulate: bool = False,
    real_time: bool = False,
    stop: Callable[[], bool] | None = None,
    out: PathLike = BRINGUP,
    set: Mapping[str, float] | None = None,
    seed: int = 0,
    keep: bool = True,
    progress: Progress | None = None,
) -> BringupResult:
    """Take a robot through the tiers until one fails, and record each.

    Args:
        robot: A Robot, a twin's folder, a robot.toml, a model file or a built-in name.
        driver: A name with an optional `:PORT`, a Driver, or several of them.
        tier: The last to try: loop, rest, frames, joints, shadow, suspended, tethered or free.
        resume: Whether to skip the tiers that have passed for this configuration.
        torque: The fraction of its torque with which each joint is first moved.
        ask: Shows a question to the operator and returns the answer, as `input` does. It is called
            from another thread. A simulated robot needs none.
        out: The folder for the logs, and for the record that `run` reads.

    The other arguments are those of `run`.

    Raises:
        TrueupError: If an input or a device cannot be used.
    """
    check_seed(seed)
    if tier not in TIERS:
        raise TrueupError(f"--tier must be one of {listing(TIERS)}, not '{tier}'.")
    if not 0 < torque < 1:
        raise TrueupError(f"--torque is a fraction, above 0 and below 1, not {torque:g}.")
    robot = given = load_robot(robot, set)
    contract = None if robot.config.policy.file is None else load_contract(robot)
    robot = contract.robot if contract else robot
    drivers = DriverSpec(robot, driver, faults, emulate, real_time, seed)
    if drivers.moves:
        drivers.require_motors()
    if ask is None and not drivers.simulated and tier != "loop":
        raise TrueupError("A real robot needs an operator. Give `ask`, such as `ask=input`.")
    settings = {"seed": seed, "faults": faults, "torque": torque}
    session = Session(
        robot=robot, drivers=drivers, out=Path(out), settings=settings, stop=stop, ask=ask
    )
    outcome = run_tiers(session, contract, tier, resume, torque, seed, progress or silent)

    def add(experiments: ExperimentLog) -> Iteration:
        return add_bringup(experiments, experiments.find_or_add(given), outcome, drivers, seed)

    return log_iteration(outcome, add, given, None) if keep else outcome
