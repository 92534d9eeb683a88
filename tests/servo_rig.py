"""A driver, its emulated servo bus and their Machine, on a simulated clock."""

import numpy as np


class Rig:
    def __init__(self, driver, virtual):
        self.driver, self.virtual, self.bus = driver, virtual, driver.emulator
        self.home = virtual.robot.home

    def opened(self):
        self.driver.open()
        return self

    def enabled(self):
        self.opened().driver.enable(self.home)
        return self

    def hasty(self):
        """So that waiting for silent servos takes no time, though starting up was patient."""
        self.driver._line._timeout = 0.02

    def patient(self):
        self.driver._line._timeout = 1.0

    def wait(self, seconds):
        self.virtual.clock.sleep_until(self.virtual.clock.now() + seconds)

    def run(self, ticks, commands=None):
        """The readings of so many ticks at 50 Hz."""
        samples = []
        for _ in range(ticks):
            if commands is not None:
                self.driver.write(commands)
            samples.append(self.driver.read())
            self.wait(0.02)
        return samples

    def register(self, field):
        self.driver.read()  # Its answer shows that all before it has been heard.
        return [self.bus.tables[n].get(field) for n in self.bus.ids]

    def show(self, **readings):
        sample = self.virtual.sample() | {key: np.array(x) for key, x in readings.items()}
        self.virtual.sample = lambda: sample
