"""What one cause changes in a replay, in words and as a plot. Surprises are of one candidate."""

import numpy as np

from trueup.arrays import Floats
from trueup.diagnosis.plots import Plot
from trueup.identification.problem.likelihood import channel_errors
from trueup.identification.problem.one_step import OneStepPredictor


def describe_improvement(replay: OneStepPredictor, without: Floats, with_it: Floats) -> str:
    channel, before, after = _most_changed(replay, without, with_it)
    return (
        f"With that, the replay of {_name(replay, channel)} is off by {1000 * after:.1f} mrad, down"
        f" from {1000 * before:.1f}."
    )


def innovation_plot(replay: OneStepPredictor, without: Floats, with_it: Floats) -> Plot:
    channel = _most_changed(replay, without, with_it)[0]
    window = int((np.abs(without) - np.abs(with_it))[..., channel].sum(axis=0).argmax())
    rows = replay.scored[:, window]
    lines = {"with this cause": with_it, "as modelled": without}
    lines = {name: 1000 * x[rows, window, channel] for name, x in lines.items()}
    return Plot(
        replay.times[rows, window],
        lines,
        f"error in {_name(replay, channel)}, mrad",
    )


def _most_changed(replay: OneStepPredictor, *innovations: Floats) -> tuple[int, float, float]:
    angles = replay.channels - 3 * replay.has_gyro
    before, after = (channel_errors(replay, each[replay.scored])[:angles] for each in innovations)
    channel = int(np.argmax((before - after) / np.sqrt(after)))
    return channel, float(before[channel]), float(after[channel])


def _name(replay: OneStepPredictor, channel: int) -> str:
    return (*replay.robot.joints, "the roll", "the pitch", "the yaw")[channel]
