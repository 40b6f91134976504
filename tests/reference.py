"""Slow, plain calculations that share no code with pidlab, to check it against."""

import control
import numpy as np

import pidlab as pl


def polynomials(plant):
    if isinstance(plant, pl.FOPDT):
        return [plant.gain], [plant.tau, 1] + [0] * plant.integrating
    if isinstance(plant, pl.SOPDT) and plant.damping is None:
        return [plant.gain], list(np.polymul([plant.tau, 1], [plant.tau2, 1]))
    if isinstance(plant, pl.SOPDT):
        return [plant.gain], [plant.tau**2, 2 * plant.damping * plant.tau, 1]
    assert plant.tau == 1
    return plant.gain * np.array(plant.num), list(plant.den)


def loop_response(plant, pid, w):
    s, (num, den) = 1j * w, polynomials(plant)
    controller = pid.kp + pid.ki / s + pid.kd * s / (pid.tf * s + 1)
    return controller * np.polyval(num, s) / np.polyval(den, s) * np.exp(-plant.delay * s)


def peak_sensitivity(plant, pid, time=None):
    """Ms on a dense grid about the frequency 1 / time."""
    w = np.geomspace(1e-5, 1e3, 60_000) / (time or plant.delay or 1.0)
    return float(np.abs(1 / (1 + loop_response(plant, pid, w))).max())


def systems(plant, pid, order=8):
    """Padé models of the plant, and the controller's paths from measurement and set-point."""
    g = control.tf(*polynomials(plant)) * control.tf(*control.pade(plant.delay, order))
    s = control.tf("s")
    integral = pid.ki / s if pid.ki else 0 * s
    derivative = pid.kd * s / (pid.tf * s + 1)
    return g, pid.kp + integral + derivative, pid.b * pid.kp + integral + pid.c * derivative


def rightmost_pole(plant, pid, order=10):
    g, c, _ = systems(plant, pid, order)
    return float(control.feedback(g * c).poles().real.max())


def step_responses(plant, pid, t):
    """The output after a unit step in the set-point, and in the load."""
    g, feedback, forward = systems(plant, pid)
    load = control.feedback(g, feedback)
    setpoint = control.minreal(load * forward, verbose=False)
    return [control.step_response(system, t).outputs for system in (setpoint, load)]


def euler_errors(plant, gains, steps):
    """The errors and moves of McClement's loop, one step at a time."""
    (kp, ki, kd), dt = gains, 0.1
    back, share = int(plant.delay / dt), plant.delay / dt % 1
    x = y = integral = 0.0
    errors, controls = [1.0], [0.0] * (back + 2)
    for _ in range(steps):
        error = 1 - y
        integral += error * dt
        controls.append(kp * error + ki * integral + kd * (error - errors[-1]) / dt)
        errors.append(error)
        late = (1 - share) * controls[-1 - back] + share * controls[-2 - back]
        before, x = x, x + dt * (plant.gain * late - x) / plant.tau
        y = y + dt * before if plant.integrating else x
    return np.array(errors[1:]), np.diff(controls[back + 1 :])
