"""A cascade: an outer controller that moves the set-point of an inner one."""

from typing import Any

from pidlab.plants.dynamics import Scheme
from pidlab.plants.system import System, brief


class Cascade(System):
    """A fast `inner` plant, such as a flow, whose output drives a slow `outer` one.

    Both outputs are measured. The outer controller moves the inner controller's set-point.
    Controllers, loads and responses are listed with the outer loop first.
    """

    chained = True

    def __init__(self, *, outer: Any, inner: Any) -> None:
        self._connect({(0, 0): outer, (1, 1): inner})

    @property
    def names(self) -> tuple[str, ...]:
        return "Outer", "Inner"

    @property
    def part_names(self) -> tuple[str, ...]:
        return "outer model", "inner model"

    @property
    def actuators(self) -> list[int]:
        return [1]

    def _schemes(self, scheme: Scheme) -> list[Scheme]:
        return ["continuous", scheme]  # No hold lies between the two plants.

    def __repr__(self) -> str:
        return f"Cascade(outer={brief(self.parts[0])}, inner={brief(self.parts[1])})"
