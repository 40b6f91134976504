"""`tune`, and its table of methods."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

import numpy as np

from pidlab.errors import InputError, finite, one_of, positive
from pidlab.plants import as_uncertain
from pidlab.plants.system import Network
from pidlab.tuning.objective import Objective, Risk
from pidlab.tuning.problem import Problem
from pidlab.tuning.result import Tuning

METHODS = {
    "stochastic": "pidlab.tuning.stochastic:stochastic",
    "pyomo": "pidlab.tuning.equation10.extensive:pyomo",
    "neural": "pidlab.learning.rules.shipped:neural",
    "q": "pidlab.learning.rules.shipped:q",
    "simc": "pidlab.tuning.classical.method:simc",
    "simc-optimised": "pidlab.tuning.classical.method:optimised_simc",
    "amigo": "pidlab.tuning.classical.method:amigo",
    "lambda": "pidlab.tuning.classical.method:internal_model",
    "imc": "pidlab.tuning.classical.method:internal_model",
    "ziegler-nichols": "pidlab.tuning.classical.method:ziegler_nichols",
    "cohen-coon": "pidlab.tuning.classical.method:cohen_coon",
}
"""Where to find each method: a function from a `Problem` to a `Tuning`, loaded when asked for."""

OBJECTIVES = {
    "robust": Objective(),
    "ise": None,
    "iae": Objective("iae"),
    "itae": Objective("itae"),
}


def tune(
    plant: Any,
    method: str | Callable[[Problem], Tuning] = "stochastic",
    *,
    objective: str | Objective | Callable[[Any], float] = "robust",
    structure: str | Sequence[str] = "pid",
    max_ms: float = 1.6,
    scenarios: int | None = None,
    sampling: str = "sobol",
    risk: str | float = "mean",
    seed: int = 0,
    sample_time: float | None = None,
    mv_span: float | None = None,
    closed_loop_time: float | None = None,
    limits: Any = None,
    rate_limit: Any = None,
    load: Any = None,
    setpoint: Any = None,
) -> Any:
    """Tune a controller for a plant, an `Uncertain`, a python-control system or a `Fit`.

    The result is a `Tuning`. For a `TransferMatrix`, a `Cascade` or `Feedforward` it is a
    `LoopsTuning`, whose `pid` holds every controller.

    Args:
        method: "stochastic" optimises over draws of the plant. Classical rules return their
            textbook gains: "simc", "simc-optimised", "amigo", "lambda", "ziegler-nichols" and
            "cohen-coon". "neural" and "q" ask a trained network and check its answer, as does a
            `Rule` of your own. "pyomo" solves "ise" with Ipopt, slowly, as a check.
        objective: "robust" minimises the IAE after a load step, with Ms within `max_ms` on the
            nominal plant and within 3 over its range, and set-point overshoot within 10 %.
            "ise" is McClement's equation 10, which only keeps the range stable. An `Objective`
            gives other costs within the limits of "robust". A function is your own cost of the
            `Response` to a set-point step, with no limit on overshoot.
        structure: "pid", "pi", "pd" or "p". Without an integral, `kp` is made as large as the
            limits allow. Several loops may each have their own; an inner loop's is "pi".
        max_ms: The peak of the sensitivity. At 1.4 the loop survives a gain error of 3.5 times
            and hardly rings; at 2 it rejects loads about twice as fast, but only survives 2 times.
        scenarios: How many plants to draw.
        sampling: "sobol", which also guards the range's corners, or the paper's plain "random".
        risk: Minimise the "mean" cost, the "worst", or the CVaR at a level such as 0.9.
        sample_time: The controller's. Half of it counts as delay and, unless it is negligible,
            the cost and the limits are those of the true digital loop. A fit supplies its log's.
        mv_span: The span of the controller's output. A fit's sensor noise may move the output
            by 2 % of it, or without it by no more than a tenth of the log's largest move.
        closed_loop_time: The closed-loop time constant of "simc" and "lambda".
        limits: The lowest and highest control, as changes from the operating point.
        rate_limit: How far the control can move in a unit of time.
        load: The size of the step in the load. Limits need this or `setpoint`, and an `ODE`
            should have one: its default is 1 % of the input at rest.
        setpoint: The size of the step in the set-point. Given one size, the other is chosen
            so that the load upsets the output by as much as the set-point moves.

    Raises:
        InfeasibleError: If no controller of that structure meets the limits.

    >>> from pidlab import FOPDT
    >>> pid = tune(FOPDT(gain=1, tau=8, delay=1), structure="pi").pid
    >>> print(f"{pid.kp:.2f} {pid.ki:.2f}")
    3.37 0.92
    """
    name = "rule" if callable(method) else one_of("method", str(method).replace("_", "-"), METHODS)
    if isinstance(objective, Objective):
        chosen: Objective | None = objective
    elif callable(objective):
        chosen = Objective(step="setpoint", max_overshoot=None, cost=objective)
    else:
        chosen = OBJECTIVES[one_of("objective", objective, OBJECTIVES)]
    if closed_loop_time is not None and name not in ("simc", "lambda", "imc"):
        raise InputError(f'closed_loop_time is for the methods "simc" and "lambda", not {name!r}.')
    if sample_time is None:
        sample_time = getattr(plant, "sample_time", None)
    if mv_span is not None:
        mv_span = positive("mv_span", mv_span)
    if chosen and chosen.max_noise_gain is None and hasattr(plant, "max_noise_gain"):
        chosen = replace(chosen, max_noise_gain=plant.max_noise_gain(mv_span))
    several = isinstance(plant, Network)
    problem = Problem(
        plant.parts[0] if several else as_uncertain(plant),
        chosen,
        "pid" if several else structure,  # type: ignore[arg-type]
        max_ms,
        scenarios,
        sampling,
        Risk.parse(risk),
        seed,
        sample_time,
        closed_loop_time,
        limits,
        rate_limit,
        _sizes("load", load),
        _sizes("setpoint", setpoint),
    )
    if chosen is None and (
        several or any(v is not None for v in (limits, rate_limit, load, setpoint))
    ):
        raise InputError(
            '"ise" is McClement\'s equation 10: a unit step on one loop with no limits. '
            'For a squared error here, use objective=Objective("ise", step="setpoint").'
        )
    if name != "stochastic" and (several or (name == "simc-optimised" and chosen and chosen.cost)):
        subject = f"a {type(plant).__name__}" if several else "a cost of your own"
        raise InputError(f"The method {name!r} cannot tune for {subject}. Use the default method.")
    if several:
        from pidlab.tuning.multiloop.tuners import tune_network

        return tune_network(plant, problem, structure)
    return (method if callable(method) else resolve_name(METHODS[name]))(problem)


def _sizes(name: str, given: Any) -> tuple[float, ...] | None:
    if given is None:
        return None
    sizes = tuple(finite(name, size) for size in np.ravel(np.array(given, object)))
    if not sizes or not all(sizes):
        raise InputError(f"{name} is the size of a step to tune for, and cannot be zero.")
    return sizes
