"""Check what Günther et al. claim of their method and in their Figures 1 to 7."""

from collections.abc import Iterator

import numpy as np

from pidlab.analysis.poles import frozen_poles
from pidlab.controllers.neural.gdnn import NEURONS, Gdnn
from pidlab.learning.neural_pid.paper import jacobian, sequence
from pidlab.learning.neural_pid.search import TRAINING
from pidlab.studies.claims import Claim
from pidlab.studies.guenther.contenders import shipped
from pidlab.studies.guenther.integrator import integrator_gap
from pidlab.studies.guenther.runs import open_loop, run
from pidlab.studies.guenther.tasks import BENCHMARKS, benchmark

_PAPERS = "paper-neural-pid"


_NUMERICAL_TOLERANCE = 0.01
"""Two ways to compute one thing should agree to 1 %, well within what the comparisons turn on."""


def _below(share: float) -> str:
    """The next power of ten above `share`, in per cent, so that the text is the same anywhere."""
    power_of_ten = 10 ** np.ceil(np.log10(100 * share + 1e-16))
    return f"under {max(power_of_ten, 0.01):g} %"


def method_claims() -> Iterator[Claim]:
    """The Jacobian, the integrator, and whether the paper's network learns at all."""
    contenders = shipped("convection")
    # Differences need a smooth loop, so the network is put near the printed gains.
    printed = benchmark("convection").printed[0].gains[:3]
    task, network = contenders.task, contenders.attempts[0].network.near(printed, 0.01)
    episode = sequence(task, TRAINING)
    residuals, matrix = jacobian(task, network, episode)
    move = 1e-6 * np.random.default_rng(0).standard_normal(network.weights.shape)
    change = jacobian(task, Gdnn(network.links, network.weights + move), episode)[0] - residuals
    miss = float(np.linalg.norm(matrix @ move.ravel() - change) / np.linalg.norm(change))
    yield Claim(
        "Equations 1-3, Algorithm 1",
        "Backward differences give the Jacobian",
        "no figure given",
        f"it predicts a small move's effect to {_below(miss)}",
        "1 %",
        miss < _NUMERICAL_TOLERANCE,
    )
    gap = max(integrator_gap(name, 1.5) for name in ("two_tank", "pendulum", "convection"))
    statement = "The plants are solved by Dormand-Prince, with the control held for 0.01 s"
    ours = f"Runge-Kutta differs by {_below(gap)} of the peak"
    yield Claim("Section 3", statement, "Dormand-Prince", ours, "1 %", gap < _NUMERICAL_TOLERANCE)
    histories = [attempt.history for name in BENCHMARKS for attempt in shipped(name).attempts]
    learnt = sum(history[-1] < 0.9 * history[0] for history in histories)
    yield Claim(
        "Figure 1",
        "A network of nine neurons with feedback links learns to set the gains",
        "9 neurons",
        f"{NEURONS} neurons; training cuts the error of {learnt} of {len(histories)} by over 10 %",
        "most of them",
        bool(learnt > len(histories) / 2),
    )


def figure_claims() -> Iterator[Claim]:
    """How the four plants behave alone, then the convection loop under control."""
    low, high = (open_loop("two_tank", volts, 150).y[-1, 0] for volts in (1, 2))
    ours = f"twice the voltage gives {high / low:.1f} times the level"
    bent = bool(abs(high / low - 2) > 0.5)
    yield Claim("Figure 2", "The two tanks are nonlinear", "a sketch", ours, "not twice", bent)
    growth = frozen_poles(benchmark("pendulum").task.plant, np.zeros((2, 3)))[0].real
    statement, ours = "The upright pendulum is unstable", f"a pole at {growth:+.1f} per second"
    yield Claim("Figure 3", statement, "a sketch", ours, "a pole on the right", bool(growth > 0))
    late = open_loop("delay", 1.0, 5)
    wait = late.t[np.argmax(late.y[:, 0] > 0) - 1]
    statement, ours = "The third plant answers after a long delay", f"{wait:.1f} s"
    long = bool(wait > late.task.plant.tau)
    assumed = "The plant's constants."
    yield Claim("Figure 4", statement, "a sketch", ours, "beyond its time constant", long, assumed)
    one, other = (open_loop("convection", duration=35, nudge=nudge).y for nudge in (0, 1e-6))
    apart = np.abs(one - other).max()
    statement = "Left alone, the convection loop is chaotic and does not settle"
    ours = f"starts 1e-6 apart end up {apart:.0f} apart"
    yield Claim("Figure 5", statement, "chaotic", ours, "over 1 apart", bool(apart > 1))
    yield from _convection_claims()


def _convection_claims() -> Iterator[Claim]:
    rivals = [run("convection", name) for name in ("printed-pid", "model-based")]
    stuck = [rival.final_error for rival in rivals]
    yield Claim(
        "Figure 6",
        "After the disturbance, neither the PD controller nor backstepping recovers",
        "both stay away",
        "final errors {:.0f} and {:.0f}".format(*stuck),
        "both above 1",
        min(stuck) > 1,
        "The backstepping law and its gains.",
    )
    energy = min(np.mean(rival.u**2) for rival in rivals)
    for subject, name in (("The paper's neural PID", _PAPERS), ("Our neural PID", "neural-pid")):
        neural = run("convection", name)
        share = np.mean(neural.u**2) / energy
        yield Claim(
            "Figure 6",
            f"{subject} recovers, and uses less energy",
            "it does",
            f"final error {neural.final_error:.1f}, on {share:.0%} of the better rival's energy",
            "final error below 0.1, and less energy",
            bool(neural.final_error < 0.1 and share < 1),
            if_held="reproduced" if name == _PAPERS else "improved",
        )
        away = np.abs(neural.y[:, 0]) > 1
        shares = [neural.unstable[away].mean(), neural.unstable[-len(away) // 10 :].mean()]
        yield Claim(
            "Figure 7",
            f"{subject} has unstable frozen poles far from rest, and stable ones in the end",
            "so it appears",
            "unstable for {:.0%} of the time far away, {:.0%} at the end".format(*shares),
            "some far away, none at the end",
            bool(shares[0] > 0 and shares[1] == 0),
        )
