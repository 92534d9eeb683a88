"""The page that shows the three gaps, and the formatting of their figures."""

from collections.abc import Sequence

from trueup.diagnosis.gaps.result import Gap, GapPart
from trueup.findings import Unchecked
from trueup.report.pages import render
from trueup.robot.robot import Robot

QUESTIONS = {
    "proprioception": "Given the same command, does the joint move the same way?",
    "touch": "Given the same contact, does the pad give the same reading?",
    "dynamics": "Given the same motion, does the object or the base respond the same way?",
}
_DISPLAY_UNITS = {"rad": (1000, "mrad"), "m": (1000, "mm"), "": (100, "%")}


def amount(gap: Gap, value: float) -> str:
    """Format an SI value in the gap's display unit."""
    factor, unit = _DISPLAY_UNITS[gap.unit]
    return f"{factor * value:.1f} {unit}"


def cost(gap: Gap) -> str:
    """Format the fraction of the task's score that a gap costs, with its interval."""
    if gap.cost is None or gap.cost_interval is None:
        return "-"
    return f"{gap.cost:z.0%} ({gap.cost_interval[0]:z.0%} to {gap.cost_interval[1]:z.0%})"


def explanation(gap: Gap) -> str:
    """Say which parameter values explain a gap best, if any do."""
    if not gap.looks_like:
        return ""
    values = ", ".join(f"{name} = {value:.3g}" for name, value in list(gap.looks_like.items())[:6])
    more = ", and more" * (len(gap.looks_like) > 6)
    return f"It looks like {values}{more}, which accounts for {gap.explained:.0%} of it."


def remark(gap: Gap, part: GapPart) -> str:
    """Say how one joint, pad or object is wrong, or return "" if it is not."""
    if not part.wrong:
        return ""
    words = []
    if part.region:
        words.append(f"wrong from {part.region[0]:z.2f} to {part.region[1]:z.2f} rad")
    for fraction, mistake in ((part.false_share, "false"), (part.missed_share, "missed")):
        words += [] if fraction is None else [f"{fraction:.0%} {mistake}"]
    if part.entered is not None and gap.kind != "dynamics":
        words.append("the task meets it" if part.entered else "the task never meets it")
    return "; ".join(words) or "wrong"


def gaps_page(
    robot: Robot,
    summary: str,
    gaps: Sequence[Gap],
    unchecked: Sequence[Unchecked],
    warnings: Sequence[str],
) -> str:
    """Render the gaps as HTML."""
    return render(
        "gaps.html",
        robot=robot,
        summary=summary,
        gaps=gaps,
        unchecked=unchecked,
        warnings=warnings,
        questions=QUESTIONS,
        amount=amount,
        cost=cost,
        explanation=explanation,
        remark=remark,
    )
