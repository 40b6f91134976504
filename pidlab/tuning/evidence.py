"""What a log tells a tuning beyond its plants, and the part of the verdict that speaks of it."""

from dataclasses import dataclass

from pidlab.compiled import Array
from pidlab.plants import Uncertain


@dataclass(frozen=True, eq=False)
class Evidence:
    """The first-order `summary` of a log, its noise, and what was found in it.

    Attributes:
        max_noise_gain: The most that a controller may amplify the sensor's white noise.
        noise_variances: What the noise holds beyond that at the angular `noise_frequencies`, in
            units of the white noise's variance.
        found: Sentences on the plant. `tested` is one on the range that the test covered.
        reserves: Risks that no gains can cover, such as a fault that would leave no trace.
        next_test: The further test that would buy the most.
    """

    summary: Uncertain
    max_noise_gain: float | None
    noise_frequencies: Array
    noise_variances: Array
    found: tuple[str, ...]
    tested: str
    reserves: tuple[str, ...]
    next_test: str
