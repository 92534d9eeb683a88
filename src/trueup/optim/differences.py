"""Finite differences of rough residuals.

Impacts and stick-slip make residuals rough, and a small step measures only that roughness. Each
step therefore aims to change the residuals by half their size. Between variables of similar effect,
the difference of two such derivatives would still be mostly roughness, which a solver mistakes for
curvature. So once the curvature is roughly known, the steps follow its principal axes.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.optim.jacobian import Column
from trueup.optim.loss import DIVERGED
from trueup.optim.variables import Variable, bounds, coordinates

Residuals = Callable[[Sequence[Mapping[str, float]]], Floats]
"""Maps candidate values to residuals of shape (candidates, samples, channels)."""

_AIM = 0.5
_WIDEST_LOG = 0.2
"""The widest step where a coordinate is logarithmic. Near zero, a step may be a whole scale."""
_FIRST_STEP, _NARROWEST = 1 / 3, 1 / 30
"""As fractions of the widest step."""


class FiniteDifferences:
    """Differentiates by forward differences, with steps that it learns from its earlier calls."""

    def __init__(self) -> None:
        self._side = 1.0
        self._curvature: dict[tuple[str, ...], dict[tuple[str, ...], float]] = {}
        """The mean products of derivatives over the residuals' size, by the variables' names."""

    def __call__(
        self,
        residuals: Residuals,
        variables: Sequence[Variable],
        values: Mapping[str, float],
        residual: Floats | None = None,
        reached: Callable[[Variable], Bools] | None = None,
    ) -> dict[Variable, Column]:
        """Differentiate in one batch.

        Args:
            residuals: The function to differentiate.
            variables: The variables by whose coordinates to do so.
            values: Where to differentiate it.
            residual: Its value there, or None to compute that too.
            reached: Masks the channels that a variable can move. Variables that move different
                channels share a candidate.
        """
        if not variables:
            return {}
        point = coordinates(variables, values)
        masks = np.array([reached(v) if reached else [True] for v in variables])
        moves = self._moves(variables, point, masks)
        ends, slots = np.arcsinh(np.sinh(point) + np.cosh(point) * moves), _slots(masks)
        candidates = [dict(values) for _ in range(max(slots) + 1)]
        for slot, move, end in zip(slots, moves, ends, strict=True):
            for at in np.flatnonzero(move).tolist():
                candidates[slot] |= variables[at].values(end[at])
        moved = residuals(candidates if residual is not None else [*candidates, values])
        here = moved[-1] if residual is None else residual
        changes = np.where((moved == DIVERGED) | (here == DIVERGED), 0.0, moved - here)
        sizes = np.abs(here).mean(axis=0) + 1e-12
        columns: dict[Variable, Column] = {}
        for mask in np.unique(masks, axis=0):
            own = np.flatnonzero((masks == mask).all(axis=1))
            channels = np.flatnonzero(np.broadcast_to(mask, len(sizes)))
            measured = changes[np.array(slots)[own]].swapaxes(1, 2)[:, channels]
            slopes = np.tensordot(_inverse(moves[np.ix_(own, own)]), measured, 1)
            chosen = [variables[at] for at in own.tolist()]
            columns |= {
                variable: dict(zip(channels.tolist(), slope, strict=True))
                for variable, slope in zip(chosen, slopes, strict=True)
            }
            relative = (slopes / sizes[channels, None]).reshape(len(own), -1)
            products = relative @ relative.T / max(relative.shape[1], 1)
            for variable, row in zip(chosen, products, strict=True):
                self._curvature[variable.names] = {
                    other.names: product for other, product in zip(chosen, row, strict=True)
                }
        return columns

    def _moves(self, variables: Sequence[Variable], point: Floats, masks: Bools) -> Floats:
        """Choose one move for each variable, of shape (moves, variables).

        They are straight in the values, and in units of the coordinates at `point`. Only variables
        with the same mask move together.
        """
        stds = np.array([variable.prior_std for variable in variables])
        is_normal = [all(np.isinf(term.dof) for term in each.prior) for each in variables]
        widest = np.minimum(
            stds * np.where(is_normal, 0.5, 2.0), _WIDEST_LOG + 1 / np.cosh(point) ** 2
        )
        low, high = (np.sinh(bounds(variables)) - np.sinh(point)) / np.cosh(point) / widest
        moves, groups = np.eye(len(point)) * _FIRST_STEP, dict[object, list[int]]()
        for at, variable in enumerate(variables):
            if known := self._curvature.get(variable.names):
                has_room = min(-low[at], high[at]) > _FIRST_STEP
                key = (tuple(known), masks[at].tobytes()) if has_room else at
                groups.setdefault(key, []).append(at)
        for own in groups.values():
            names = [variables[at].names for at in own]
            curvature = np.array([[self._curvature[a][b] for b in names] for a in names])
            strengths, axes = np.linalg.eigh(curvature * np.outer(widest[own], widest[own]))
            lengths = _AIM / np.sqrt(np.maximum(strengths, _AIM**2))
            moves[np.ix_(own, own)] = (axes * np.maximum(lengths, _NARROWEST)).T
        # The sides alternate, so that no bias builds up over the rounds.
        self._side = -self._side
        moves *= self._side * (-1.0) ** np.arange(len(point))[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            ahead, behind = (
                np.where(each != 0, np.where(each > 0, high, low) / each, 1.0)
                .min(axis=1)
                .clip(0, 1)
                for each in (moves, -moves)
            )
        return moves * np.where(ahead >= behind, ahead, -behind)[:, None] * widest


def _inverse(moves: Floats) -> Floats:
    """Invert moves of any lengths. One that a bound has cut to nothing gives zero derivatives."""
    sizes = np.maximum(np.linalg.norm(moves, axis=0), 1e-300)
    return np.linalg.pinv(moves / sizes) / sizes[:, None]


def _slots(masks: Bools) -> list[int]:
    """Give each mask the first slot in which it overlaps no other."""
    taken: list[Bools] = []
    slots = []
    for mask in masks:
        free = (index for index, used in enumerate(taken) if not np.any(used & mask))
        slots.append(next(free, len(taken)))
        if slots[-1] == len(taken):
            taken.append(np.zeros_like(mask))
        taken[slots[-1]] |= mask
    return slots
