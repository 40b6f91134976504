"""What the stored weights files were trained for, and the numbers that are read from them.

Only public names are used, so that any version of pidlab can run this.
"""

from dataclasses import asdict
from pathlib import Path

import numpy as np

import pidlab as pl

FOLDER = Path(__file__).parent
RULES = ("neural_robust", "q_robust", "neural_ise", "neural_sopdt", "neural_own_cost")
NEURAL_PIDS = ("one_loop", "two_loops")


def peaky(run):
    return run.iae + abs(run.u).max()


def family(name):
    lag = pl.FOPDT(1, 5, 1)
    if name == "neural_robust":
        forms, spreads = [lag, lag.replace(integrating=True)], {"gain": 0.2, "delay": 0.2}
        return pl.Family(forms, delay=(0.5, 5), spreads=spreads, max_ms=(1.4, 1.8))
    if name == "q_robust":
        return pl.Family(lag, delay=(0.5, 5), spreads={"gain": 0.2}, structure="pi")
    if name == "neural_ise":
        return pl.Family(lag, gain=(0.5, 2), delay=(1, 5), objective="ise", structure="pi")
    if name == "neural_sopdt":
        objective = pl.Objective("itae", step="setpoint", max_overshoot=5, max_noise_gain=8)
        return pl.Family(pl.SOPDT(1, 5, 0.8, 1), delay=(1, 3), objective=objective, risk=0.9)
    return pl.Family(lag, delay=(0.8, 2.5), objective=peaky, structure="pi")


def path(name):
    return FOLDER / f"{name}.safetensors"


def load(name, source=None):
    source = source or path(name)
    if name in NEURAL_PIDS:
        return pl.NeuralPID.load(source)
    return pl.Rule.load(source, family(name)) if name == "neural_own_cost" else pl.Rule.load(source)


def rule_numbers(name, rule):
    columns = {"delay": [1.1, 1.7, 2.4]}
    plant = pl.SOPDT(1, 5, 0.8, 2) if name == "neural_sopdt" else pl.FOPDT(1, 5, 2)
    if name.endswith("robust"):
        columns |= {"gain": [1, -3, 0.2], "gain_spread": [0, 0.1, 0.15]}
        plant = pl.Uncertain(pl.FOPDT(-3, 50, 20), gain=0.1)
    if name == "neural_robust":
        columns |= {"integrating": [False, True, False], "max_ms": [1.6, 1.5, 1.8]}
    if name == "neural_ise":
        columns |= {"gain": [1, -1.5, 0.7]}
    result, gap = rule.tune(plant), rule.gap
    numbers = {
        "family": repr(rule.family),
        "raw": rule.raw(**columns).tolist(),
        "answered_by": result.method,
        "tuned": list(asdict(result.pid).values()),
        "gap": [gap.classes, *gap.raw, *gap.checked, gap.backed_off, gap.passed_on],
    }
    if rule.method == "q":
        numbers["predicted"] = rule.predicted_cost(rule.family.states(**columns)).tolist()
        numbers["predicted_for_tuned"] = result.predicted_cost
    return numbers


def neural_pid_numbers(controller):
    """The outputs for 60 seeded samples within the trained range, then 5 far outside it."""
    low, high = controller.covered[:, :2].T
    rng = np.random.default_rng(0)
    setpoints = rng.uniform(0.3, 0.7, (5, controller.loops)).repeat(13, axis=0) * (high - low) + low
    measurements = setpoints + rng.normal(0, 0.02, setpoints.shape)
    measurements[60:] += 100
    running, outputs, gains, fallen_back = controller.realtime(), [], [], []
    for setpoint, measurement in zip(setpoints.squeeze(), measurements.squeeze(), strict=True):
        outputs.append(running.update(setpoint, measurement))
        gains.append(running.gains.ravel().tolist())
        fallen_back.append(running.fallen_back)
    return {
        "fixed": [list(asdict(pid).values()) for pid in controller.fixed],
        "outputs": outputs,
        "gains": gains[9::10],
        "samples_fallen_back": sum(fallen_back),
    }


def numbers(name, loaded):
    return neural_pid_numbers(loaded) if name in NEURAL_PIDS else rule_numbers(name, loaded)
