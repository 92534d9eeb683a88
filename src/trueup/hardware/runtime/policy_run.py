"""Running a policy on a robot whose bring-up has passed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from trueup.errors import TrueupError, listing
from trueup.findings import Finding
from trueup.hardware.runtime.bringup_log import TIERS, BringupLog
from trueup.hardware.runtime.command_sources import SHARES, Command, Footing, policy_plan, wandering
from trueup.hardware.runtime.session import RunResult, Session
from trueup.policy.contract import Contract
from trueup.tasks.walk import AXES, make_walk


def run_policy(
    session: Session,
    contract: Contract,
    tier: Footing,
    commands: Command,
    seconds: float | None,
    seed: int,
    bringup: Path,
    override: str | None,
    warnings: list[str],
) -> RunResult:
    gates = BringupLog(bringup, session.hashes)
    if lacking := gates.lacking(TIERS[: TIERS.index(tier)]):
        if override is None:
            return _refusal(session, tier, lacking, gates)
        gates.note({"override": override, "run": tier, "lacking": lacking})
        warnings.append(f"Run without {listing(lacking)}, because: {override}")
    plan = policy_plan(contract, tier, commands, seconds, seed)
    if plan.torque_share > SHARES[tier]:
        warnings.append(
            f"With {SHARES[tier]:.0%} of its torque the policy falls in simulation, so it gets "
            f"{plan.torque_share:.0%}."
        )
    for warning in () if session.hookup.simulated else warnings:
        session.progress(warning, 0.0)
    with session.hookup.connect() as connection:
        result = session.run(connection, plan)
    return replace(result, warnings=(*warnings, *result.warnings))


def _refusal(
    session: Session, tier: str, lacking: Mapping[str, str], gates: BringupLog
) -> RunResult:
    reasons = {why: [name for name in lacking if lacking[name] == why] for why in lacking.values()}
    text = "; ".join(f"{listing(names)}: {why}" for why, names in reasons.items())
    finding = Finding(
        code="bringup.missing",
        severity="fault",
        evidence=f"The tier {tier} needs those before it. By {gates.path}, {text}.",
        fix="Run `trueup bringup` with this robot and driver; or give --override with a reason.",
    )
    return RunResult(passed=False, ended="refused", findings=(finding,), hashes=session.hashes)


def command_source(
    contract: Contract,
    command: Sequence[float] | str | Command,
    share: float,
    seed: int,
    warnings: list[str],
) -> Command:
    if isinstance(command, str) and command == "random":
        return wandering(contract, share, seed)
    if callable(command):
        return lambda t: checked_command(command(t))
    steady = checked_command(command)
    if contract.robot.floating:
        for axis, value, (low, high) in zip(AXES, steady, make_walk(contract).ranges, strict=True):
            if value and not low <= value <= high:
                warnings.append(f"{axis} = {value:g} is outside the task's {low:g} to {high:g}.")
    return lambda _: steady


def checked_command(command: object) -> np.ndarray:
    try:
        values = np.array(command, dtype=float).reshape(3)
    except (TypeError, ValueError):
        values = np.full(3, np.nan)
    if not np.isfinite(values).all():
        raise TrueupError(
            f"A command is three numbers, vx,vy,wz, or `random`; not {command!r:.60}."
        )
    return values
