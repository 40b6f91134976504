"""The conditions under which a site runs a test, and how often each one holds."""

from numpy.random import Generator

from pidlab.studies.true_plant.plants import TruePlant

# The shares are a judgement of what sites do. Each trouble is in a minority of the tests, yet
# most tests have at least one. The conditions in one table exclude each other.
_ALTERNATIVES: tuple[dict[str, float], ...] = (
    {"automatic": 0.2, "gain by direction": 0.04, "gain by level": 0.04, "slack": 0.06},
    {"one step": 0.4},
    {"early": 0.15, "late": 0.1},
    {"short": 0.17, "long": 0.12},
    {"noisy": 0.2},
    {"filtered noise": 0.2},
    {"quantised": 0.15},
    {"drifting": 0.15},
    {"not at rest": 0.12},
    {"coarsely logged": 0.15, "slowly sampled": 0.08},
    {"load": 0.4},
)

NONLINEAR = frozenset({"gain by direction", "gain by level", "slack"})

_HEATER_ALLOWS = frozenset({"one step", "early", "late", "short", "long"})
"""The TCLab simulator starts cold, and brings its own noise, converter and sample time."""


def random_conditions(rng: Generator, plant: TruePlant) -> frozenset[str]:
    """The conditions of one test. With none, it is a few clean steps in manual, from rest."""
    drawn = set()
    for shares in _ALTERNATIVES:
        drawn.add(str(rng.choice([*shares, ""], p=[*shares.values(), 1 - sum(shares.values())])))
    drawn.discard("")
    if plant.kind == "TCLab":
        return frozenset(drawn & _HEATER_ALLOWS | {"quantised"})
    if "automatic" not in drawn:
        drawn.discard("load")
    if plant.integrating:
        # Only one output balances it, so nobody tests it at several levels.
        drawn.discard("gain by level")
    if drawn & NONLINEAR:
        # These leave a trace only in several moves.
        drawn.discard("one step")
    return frozenset(drawn)
