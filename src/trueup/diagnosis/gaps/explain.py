"""A quick search for the few values that best account for a gap, so that it can be planted."""

from collections.abc import Callable, Mapping, Sequence

from trueup.arrays import Floats

Values = Mapping[str, float]
_ROUNDS, _LEAST_GAIN = 4, 0.1


def explain(
    errors: Callable[[Sequence[Values]], Floats],
    changes: Sequence[Values],
    start: Values,
    floor: float,
) -> dict[str, float]:
    """Take whichever change lowers the error most, again and again, while one clearly does."""
    chosen, least = dict(start), 2 * floor
    for _ in range(_ROUNDS):
        candidates = [chosen, *({**chosen, **change} for change in changes)]
        found = errors(candidates)
        least = max(least, found[0] / 3)
        if not found.min() < found[0] - _LEAST_GAIN * max(found[0], least):
            break
        chosen = candidates[int(found.argmin())]
    return chosen
