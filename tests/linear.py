"""A least-squares problem whose answer is known, and on which many seeds are cheap."""

from types import SimpleNamespace

import numpy as np

from trueup.optim.differences import FiniteDifferences
from trueup.optim.least_squares import Solution, least_squares
from trueup.optim.linearised import Linearised
from trueup.optim.variables import PriorTerm, Variable

ROWS = 100


def variable(name, mean=0.0, std=1.0, dof=np.inf, physical=(-9.0, 9.0), prior=None):
    return Variable(
        names=(name,),
        scales=(1.0,),
        means=(mean,),
        physical=physical,
        prior=prior or (PriorTerm((name,), std, dof),),
        reach=4.0,
    )


class Linear:
    """The measurement is the sum of each value times its signal, in windows of 100 rows."""

    def __init__(self, signals, measured, labels=None):
        self.measured = measured.reshape(len(measured), -1)
        self.signals = {name: x.reshape(self.measured.shape) for name, x in signals.items()}
        self.kinds = np.zeros(self.measured.shape[1], dtype=int)
        self.window_index = np.arange(len(measured)) // ROWS
        labels = ["log"] * (self.window_index[-1] + 1) if labels is None else labels
        self.windows = [SimpleNamespace(label=label) for label in labels]
        self.robot = SimpleNamespace(floating=False)
        self._differences = FiniteDifferences()

    def residuals(self, candidates):
        sums = [sum(each[n] * x for n, x in self.signals.items()) for each in candidates]
        return np.array(sums) - self.measured

    def jacobian(self, variables, values, residual):
        return self._differences(self.residuals, variables, values, residual)

    def parameters(self, values):
        return dict(values)

    def solve(self, variables):
        return least_squares(self, Solution().extended(variables), 12)

    def linearised(self, variables):
        found = self.solve(variables)
        return Linearised(found, self.residuals([found.values])[0], self.kinds, self.window_index)
