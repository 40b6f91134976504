"""`tune`, and the table of the methods that it knows by name."""

import inspect
from collections.abc import Callable, Sequence
from pkgutil import resolve_name
from typing import Any, overload

from pidlab.controllers import PID
from pidlab.controllers.gains import Controllers
from pidlab.errors import InputError, lookup
from pidlab.plants import System
from pidlab.tuning.method import Method
from pidlab.tuning.objective import OBJECTIVES, Objective
from pidlab.tuning.problem import Problem
from pidlab.tuning.result import Tuning

__all__ = ["METHODS", "OBJECTIVES", "find_method", "tune"]

METHODS: dict[str, str | Callable[[Problem], Tuning]] = {
    "stochastic": "pidlab.tuning.stochastic:method",
    "pyomo": "pidlab.tuning.equation10.pyomo:method",
    "neural": "pidlab.learning.rules.shipped:neural",
    "q": "pidlab.learning.rules.shipped:q",
    "simc": "pidlab.tuning.classical.simc:method",
    "simc-optimised": "pidlab.tuning.classical.optimised_simc:method",
    "amigo": "pidlab.tuning.classical.amigo:method",
    "lambda": "pidlab.tuning.classical.internal_model:method",
    "imc": "pidlab.tuning.classical.internal_model:method",
    "ziegler-nichols": "pidlab.tuning.classical.ziegler_nichols:method",
    "cohen-coon": "pidlab.tuning.classical.cohen_coon:method",
}
"""Each `Method`, or where to find it as "module:name", so that it loads only when asked for."""


def find_method(given: str | Callable[[Problem], Tuning]) -> Method:
    """Accept a method's name, a `Method`, or a plain function from a `Problem` to a `Tuning`."""
    found = given if callable(given) else lookup("method", given, METHODS)
    try:
        function = resolve_name(found) if isinstance(found, str) else found
    except (AttributeError, ModuleNotFoundError, ValueError) as error:
        raise InputError(
            f'METHODS says that {given!r} is at {found!r}, but: {error}. Write "module:name".'
        ) from error
    if isinstance(function, Method):
        return function
    try:
        inspect.signature(function).bind("problem")
    except TypeError:
        raise InputError(
            f"The method {given!r} must be a function of one Problem. For a formula of the "
            "model, give by_rule(name, formula), from pidlab.tuning.classical."
        ) from None
    return Method(given if isinstance(given, str) else "rule", function)


@overload
def tune(plant: System, *arguments: Any, **options: Any) -> Tuning[Controllers]: ...
@overload
def tune(plant: Any, *arguments: Any, **options: Any) -> Tuning[PID]: ...
def tune(
    plant: Any,
    method: str | Callable[[Problem], Tuning] = "stochastic",
    *,
    objective: str | Objective | Callable[[Any], float] = "robust",
    structure: str | Sequence[str] | None = None,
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
) -> Tuning:
    """Tune for a plant, an `Uncertain`, a `PlantSet`, a python-control system or a `Fit`.

    For a `TransferMatrix`, a `Cascade` or `Feedforward`, the result's `pid` holds every controller.

    Args:
        method: "stochastic" optimises over draws of the plant. Classical rules return their
            textbook gains: "simc", "simc-optimised", "amigo", "lambda", "ziegler-nichols" and
            "cohen-coon". "neural" and "q" ask a trained network and check its answer, as does a
            `Rule` of your own. "pyomo" solves "ise" with Ipopt, slowly, as a check. Of a fit,
            rules and networks see the first-order summary, and their gains are lowered until they
            hold on all its plants. For the textbook gains, pass `fit.model`.
        objective: "robust" minimises the IAE after a load step, with Ms within `max_ms` on the
            nominal plant and within 3 over its range (for a fit, within 2 on every plant that the
            log allows), and set-point overshoot within 10 %.
            "ise" is McClement's equation 10, which only keeps the range stable. An `Objective`
            gives other costs within the limits of "robust". A function is your own cost of the
            `Response` to a set-point step, with no limit on overshoot.
        structure: "pid", "pi", "pd" or "p". Without an integral, `kp` is made as large as the
            limits allow. Several loops may each have their own; an inner loop's is "pi".
            The default is "pid" but, for a fit, "pi" if the derivative would save under 15 %.
        max_ms: The peak of the sensitivity. At 1.4 the loop survives a gain error of 3.5 times
            and hardly rings; at 2 it rejects loads about twice as fast, but only survives 2 times.
        scenarios: How many plants to draw.
        sampling: "sobol", which also guards the range's corners, or the paper's plain "random".
        risk: Minimise the "mean" cost, the "worst", or the CVaR at a level such as 0.9.
        sample_time: The controller's. Half of it counts as delay and, unless it is negligible,
            the cost and the limits are those of the true digital loop. A fit supplies its log's.
        mv_span: The span of the controller's output. A fit's sensor noise may move the output
            by 1 % of it, or without it by no more than a tenth of the log's largest move.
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
    chosen = find_method(method)
    problem = Problem.of(
        plant,
        objective=objective,
        structure=structure,
        max_ms=max_ms,
        scenarios=scenarios,
        sampling=sampling,
        risk=risk,
        seed=seed,
        sample_time=sample_time,
        mv_span=mv_span,
        closed_loop_time=closed_loop_time,
        limits=limits,
        rate_limit=rate_limit,
        load=load,
        setpoint=setpoint,
    )
    return chosen(problem)
