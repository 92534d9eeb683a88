"""A plain CSV log, as another program would write it."""

import numpy as np


def save(path, **signals):
    """A CSV in which each (rows, width) array has numbered columns, or one for each axis."""
    names, columns = [], []
    for key, values in signals.items():
        table = values.reshape(len(values), -1)
        parts = {"t": [""], "gyro_": "xyz", "imu_q": "wxyz", "projected_gravity_": "xyz"}
        names += [f"{key}{part}" for part in parts.get(key, range(table.shape[1]))]
        columns.append(table)
    np.savetxt(path, np.hstack(columns), "%.10g", ",", header=",".join(names), comments="")
    return path
