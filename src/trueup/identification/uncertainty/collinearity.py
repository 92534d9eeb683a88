"""Parameters that the logs show together, and cannot tell apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import takewhile
from string import ascii_letters

import numpy as np

from trueup.arrays import Floats
from trueup.errors import listing
from trueup.identification.problem.linearised import Linearised
from trueup.identification.uncertainty.intervals import IDENTIFIED
from trueup.robot.parameters.parameter import split_name
from trueup.robot.robot import Robot

_LOOSE = 0.25
"""A standard deviation, as a coordinate, that is of little use however wide the prior was."""
_TIGHT = 0.25
"""As a share of what is loose."""
_MOST_NAMED = 4
_CLEARLY_SEEN = 2.5
"""How many times tighter a value must be with all others known. If not, it is merely unseen."""


@dataclass(frozen=True, kw_only=True)
class CollinearGroup:
    """Raising some parameters, and lowering others, barely changes the logged motion."""

    rising: tuple[str, ...]
    """Names, or patterns for like parts."""
    falling: tuple[str, ...]

    def __str__(self) -> str:
        if not self.falling:
            return f"{listing(self.rising)}, rising together"
        return f"more {listing(self.rising)} for less {listing(self.falling)}"


def find_collinear(fit: Linearised, robot: Robot) -> list[CollinearGroup]:
    """Like parts count as one, or each joint would repeat the finding."""
    spreads = {variable.group: variable.prior_std for variable in fit.variables}
    groups, priors = list(spreads), np.array(list(spreads.values()))
    loose = np.minimum(IDENTIFIED * priors, _LOOSE)
    merged = np.array([[v.group == group for group in groups] for v in fit.variables]) * loose
    hessian = merged.T @ fit.information() @ merged + np.diag(np.square(loose / priors))
    return collinear_groups(groups, hessian, robot)


def collinear_groups(
    groups: Sequence[Sequence[str]], hessian: Floats, robot: Robot
) -> list[CollinearGroup]:
    """For each value that is loose only because others are unknown, the fewest that make it so.

    The units of `hessian`, (kins, kins), are such that a variance over 1 is loose.
    """
    variances = np.diag(np.linalg.inv(hessian))
    found: list[CollinearGroup] = []
    named: set[int] = set()
    for first in np.argsort(-variances).tolist():
        wide = max(1, _CLEARLY_SEEN**2 / hessian[first, first])
        if first in named or variances[first] < wide:
            continue
        members = _fewest_partners(hessian, first, wide)
        moves = dict(zip(members, _moves(hessian, members), strict=True))
        # Errors in the slopes draw in bystanders, which are well determined all the same.
        if len(vague := [at for at in members if variances[at] > _TIGHT**2]) > 1:
            members = vague
        members = sorted(members, key=lambda at: (at != first, -abs(moves[at])))[:_MOST_NAMED]
        named.update(members)
        rising, falling = (
            tuple(
                name for at in members if way * moves[at] > 0 for name in _short(groups[at], robot)
            )
            for way in (1, -1)
        )
        found.append(CollinearGroup(rising=rising, falling=falling))
    return found


def _moves(hessian: Floats, members: list[int]) -> Floats:
    """The covariances with the first member, while all but the members are known."""
    return np.linalg.solve(hessian[np.ix_(members, members)], np.eye(len(members))[0])


def _fewest_partners(hessian: Floats, first: int, wide: float) -> list[int]:
    def variance(members: list[int]) -> float:
        return float(_moves(hessian, members)[0])

    members, others = [first], [at for at in range(len(hessian)) if at != first]
    while others and variance(members) < wide:
        members.append(max(others, key=lambda other: variance([*members, other])))
        others.remove(members[-1])
    for member in members[1:]:
        fewer = [each for each in members if each != member]
        if variance(fewer) >= wide:
            members = fewer
    return members


def _common_start(names: Sequence[str]) -> str:
    columns = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    return "".join(letters[0] for letters in columns)


def _short(names: Sequence[str], robot: Robot) -> Sequence[str]:
    """One pattern, if there is one that stands for these names and no others."""
    family, _, quantity = split_name(names[0])
    ending = _common_start([name[::-1] for name in names])[::-1].lstrip(ascii_letters)
    patterns = (
        f"{family}.*.{quantity}",
        f"{family}.*{ending}",
        f"{_common_start(names)}*.{quantity}",
    )
    for pattern in patterns if len(names) > 1 else ():
        if {name for name in robot.parameters if fnmatchcase(name, pattern)} == set(names):
            return [pattern]
    return names
