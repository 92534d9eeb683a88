"""A compiled simulator of the bench, which is one DC motor and a point mass.

It is about a hundred times faster than MuJoCo. It shares `actuator_models` with Simulation, and
integrates as MuJoCo's Euler does. A test holds the two together.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np

from trueup.arrays import Floats
from trueup.dataset.windows import Windows
from trueup.parallel.threads import cores
from trueup.robot.parameters import catalog
from trueup.robot.robot import Robot
from trueup.sim import actuator_models
from trueup.sim.parameter_batch import ParameterBatch

_RIG = ("voltage", "supply_resistance", "inertia", "moment")
_RECORD = np.dtype([(name, float) for name in (*catalog.SERVO["dc_motor"], *_RIG)])
_compiled = numba.njit(nogil=True, error_model="numpy")
_profile_speed = _compiled(actuator_models.profile_speed)
_outside_deadband = _compiled(actuator_models.outside_deadband)
_firmware_duty = _compiled(actuator_models.firmware_duty)
_supply_load = _compiled(actuator_models.supply_load)
_sagged_voltage = _compiled(actuator_models.sagged_voltage)
_motor_torque = _compiled(actuator_models.motor_torque)
_dry_friction = _compiled(actuator_models.dry_friction)


def simulate_pendulum(robot: Robot, windows: Windows, values: ParameterBatch, count: int) -> Floats:
    """Simulate the bench, with simulation `i` replaying window `i % windows`.

    Returns:
        The encoder's angles in [rad], of shape (count, steps + 1).
    """
    model = robot.model.compiled
    body = model.body(robot.root_body).name
    mass, length = values[f"body.{body}.mass"], -values[f"body.{body}.com_z"]
    servos = np.empty(count, _RECORD)
    for name, table in vars(values.servo).items():
        servos[name] = table[:, 0]
    servos["voltage"] = values["supply.voltage"]
    servos["supply_resistance"] = values["supply.resistance"]
    servos["inertia"] = mass * length**2 + servos["armature"]
    servos["moment"] = mass * length * model.opt.gravity[2]
    powered = np.ones_like(windows.command) if windows.powered is None else windows.powered
    inputs = (
        np.ascontiguousarray(np.concatenate([windows.earlier, windows.command])[..., 0].T),
        np.ascontiguousarray(powered[..., 0].T),
        windows.start_q.ravel(),
        windows.start_dq.ravel(),
        windows.timestep,
        values.any_servo("max_speed", "max_acceleration"),
        values.any_servo(*actuator_models.STRIBECK_TERMS),
        values.any_servo(*actuator_models.RIPPLE_TERMS),
    )
    trace = np.empty((count, len(windows.command) + 1))
    stride = min(cores(), count)
    with ThreadPoolExecutor(stride) as pool:
        list(
            pool.map(lambda first: _integrate(servos, first, stride, trace, *inputs), range(stride))
        )
    return trace


@_compiled
def _integrate(
    servos: Any,
    first: int,
    stride: int,
    trace: Floats,
    commands: Floats,
    powered: Floats,
    start_q: Floats,
    start_dq: Floats,
    step: float,
    limited: bool,
    stribeck: bool,
    ripple: bool,
) -> None:
    lead = commands.shape[1] - powered.shape[1]
    for sim in range(first, len(servos), stride):
        servo, window = servos[sim], sim % len(commands)
        delay_steps = int(servo.delay / step)
        fraction = servo.delay / step - delay_steps
        angle, speed = start_q[window], start_dq[window]
        target, target_speed = commands[window, 0], 0.0
        load = servo.moment * np.sin(angle - servo.offset)
        trace[sim, 0] = angle
        for index in range(commands.shape[1]):
            newer = commands[window, max(index - delay_steps, 0)]
            command = newer + fraction * (commands[window, max(index - delay_steps - 1, 0)] - newer)
            target_speed = _profile_speed(servo, command - target, target_speed, step, limited)
            target += target_speed * step
            if index < lead:
                continue
            on = powered[window, max(index - lead - delay_steps, 0)]
            on += fraction * (powered[window, max(index - lead - delay_steps - 1, 0)] - on)
            error = _outside_deadband(servo, target - angle + servo.loop_lag * speed)
            duty = on * _firmware_duty(servo, error, speed, target_speed)
            conductance, returned = _supply_load(servo, duty, speed)
            voltage = _sagged_voltage(servo.voltage, servo.supply_resistance, conductance, returned)
            motor, slope = _motor_torque(servo, duty * voltage, speed, on)
            # As in Simulation, friction sees the load of the step before.
            limit = _dry_friction(servo, motor, load, speed, angle, stribeck, ripple)
            load = servo.moment * np.sin(angle - servo.offset)
            smooth = motor + load - servo.damping * speed
            friction = min(max(-smooth - servo.inertia * speed / step, -limit), limit)
            speed += step * (smooth + friction) / (servo.inertia + step * (servo.damping + slope))
            angle += step * speed
            trace[sim, index - lead + 1] = angle
