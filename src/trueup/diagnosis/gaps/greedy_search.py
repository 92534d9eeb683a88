"""A greedy search for the few parameter values that best explain a gap."""

from collections.abc import Callable, Mapping, Sequence

from trueup.arrays import Floats

Values = Mapping[str, float]
_ROUNDS, _MIN_GAIN = 4, 0.1


def greedy_search(
    errors: Callable[[Sequence[Values]], Floats],
    changes: Sequence[Values],
    start: Values,
    floor: float,
) -> dict[str, float]:
    """Repeatedly apply the change that lowers the error most, while one clearly does.

    `errors` maps candidates to shape (candidates,), and `floor` is the error of a perfect model.
    """
    chosen, scale = dict(start), 2 * floor
    for _ in range(_ROUNDS):
        candidates = [chosen, *({**chosen, **change} for change in changes)]
        found = errors(candidates)
        scale = max(scale, found[0] / 3)
        if not found.min() < found[0] - _MIN_GAIN * max(found[0], scale):
            break
        chosen = candidates[int(found.argmin())]
    return chosen
