"""Finds groups of parameters whose effects the logs cannot tell apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import takewhile
from string import ascii_letters

import numpy as np

from trueup.arrays import Floats
from trueup.errors import listing
from trueup.identification.problem.variables import group_of
from trueup.identification.uncertainty.intervals import IDENTIFIED
from trueup.optim.linearised import Linearised
from trueup.robot.parameters.parameter import split_name
from trueup.robot.robot import Robot

_LOOSE = 0.25
"""A standard deviation of a coordinate that is too wide to be useful, whatever the prior."""
_TIGHT = 0.25
"""A standard deviation that is well determined, as a fraction of a loose one."""
_MAX_NAMED = 4
_MIN_INFLATION = 2.5
"""How many times narrower an interval must get once all other parameters are known.

A parameter that gains less is unobserved, and not collinear.
"""


@dataclass(frozen=True, kw_only=True)
class CollinearGroup:
    """Parameters that trade off: raising some and lowering others barely changes the motion."""

    rising: tuple[str, ...]
    """Parameter names, or patterns for parts of one type."""
    falling: tuple[str, ...]

    def __str__(self) -> str:
        if not self.falling:
            return f"{listing(self.rising, _MAX_NAMED)}, rising together"
        return (
            f"more {listing(self.rising, _MAX_NAMED)} for less {listing(self.falling, _MAX_NAMED)}"
        )


def find_collinear(fit: Linearised, robot: Robot) -> list[CollinearGroup]:
    """Find the collinear groups of a fit. Parts of one type count as one parameter."""
    stds = {
        group_of(v): std
        for v, std in zip(fit.variables, fit.prior_stds, strict=True)
        if v.names[0] in robot.parameters
    }
    groups, priors = list(stds), np.array(list(stds.values()))
    loose = np.minimum(IDENTIFIED * priors, _LOOSE)
    merged = np.array([[group_of(v) == group for group in groups] for v in fit.variables]) * loose
    hessian = merged.T @ fit.information() @ merged + np.diag(np.square(loose / priors))
    found = _collinear_groups(groups, hessian, robot)
    # Neighbouring bodies always trade their centres of mass, and nothing can be done about that.
    return [x for x in found if not all(".com_" in name for name in (*x.rising, *x.falling))]


def _collinear_groups(
    groups: Sequence[Sequence[str]], hessian: Floats, robot: Robot
) -> list[CollinearGroup]:
    """For each parameter that only others make uncertain, find the fewest that do so.

    Args:
        groups: The parameter names that each coordinate moves.
        hessian: The precision, of shape (groups, groups), scaled so that a variance over 1 is
            loose.
        robot: The robot, whose other parameter names decide which patterns can be used.
    """
    variances = np.diag(np.linalg.inv(hessian))
    found: list[CollinearGroup] = []
    named: set[int] = set()
    for first in np.argsort(-variances).tolist():
        wide = max(1, _MIN_INFLATION**2 / hessian[first, first])
        if first in named or variances[first] < wide:
            continue
        members = _fewest_partners(hessian, first, wide)
        covariances = dict(zip(members, _covariances(hessian, members), strict=True))
        # Errors in the Jacobian draw in parameters that are in fact well determined.
        if len(vague := [at for at in members if variances[at] > _TIGHT**2]) > 1:
            members = vague
        members = sorted(members, key=lambda at: (at != first, -abs(covariances[at])))[:_MAX_NAMED]
        named.update(members)
        rising, falling = (
            tuple(
                name
                for at in members
                if way * covariances[at] > 0
                for name in _as_pattern(groups[at], robot)
            )
            for way in (1, -1)
        )
        found.append(CollinearGroup(rising=rising, falling=falling))
    return found


def _covariances(hessian: Floats, members: list[int]) -> Floats:
    """Compute the covariances with the first member, given all parameters but the members."""
    return np.linalg.solve(hessian[np.ix_(members, members)], np.eye(len(members))[0])


def _fewest_partners(hessian: Floats, first: int, wide: float) -> list[int]:
    def variance(members: list[int]) -> float:
        return float(_covariances(hessian, members)[0])

    members, others = [first], [at for at in range(len(hessian)) if at != first]
    while others and variance(members) < wide:
        members.append(max(others, key=lambda other: variance([*members, other])))
        others.remove(members[-1])
    for member in members[1:]:
        fewer = [each for each in members if each != member]
        if variance(fewer) >= wide:
            members = fewer
    return members


def _common_prefix(names: Sequence[str]) -> str:
    columns = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    return "".join(letters[0] for letters in columns)


def _as_pattern(names: Sequence[str], robot: Robot) -> Sequence[str]:
    """Replace names by one pattern, if there is one that matches exactly these."""
    family, _, quantity = split_name(names[0])
    ending = _common_prefix([name[::-1] for name in names])[::-1].lstrip(ascii_letters)
    patterns = (
        f"{family}.*.{quantity}",
        f"{family}.*{ending}",
        f"{_common_prefix(names)}*.{quantity}",
    )
    for pattern in patterns if len(names) > 1 else ():
        if {name for name in robot.parameters if fnmatchcase(name, pattern)} == set(names):
            return [pattern]
    return names
