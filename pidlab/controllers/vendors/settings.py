"""What to type into a controller, and how the result differs from the PID that was tuned."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from pidlab.controllers.pid import PID

WEIGHT_ROUNDING = 1e-9
"""Set-point weights this close count as equal: converting between forms rounds them."""

_FIGURES = 4
"""Significant figures shown. Rounding then moves a value by 0.05 % at most."""


class Entry(NamedTuple):
    """One field of a faceplate."""

    name: str
    value: float | str
    unit: str = ""

    @property
    def text(self) -> str:
        """The value, to four figures and without an exponent, and its unit."""
        if isinstance(self.value, str):
            return self.value
        magnitude = math.floor(math.log10(abs(self.value))) if self.value else 0
        decimals = max(0, _FIGURES - 1 - magnitude)
        digits = f"{self.value:.{decimals}f}"
        if decimals:
            digits = digits.rstrip("0").rstrip(".")
        return f"{digits} {self.unit}".strip()


class Switch(NamedTuple):
    """A setting with two positions, and what the faceplate calls each."""

    name: str
    off: str
    on: str

    def entry(self, on: bool) -> Entry:
        """The field, set to one of its positions."""
        return Entry(self.name, self.on if on else self.off)


@dataclass(frozen=True, repr=False)
class Settings:
    """The values to enter. ``settings["Ti"]`` gives one of them, unrounded.

    `pid` is what the controller will then run, in the model's units. Analyse that one: it
    differs from the tuned PID where the controller lacks a filter or a set-point weight.
    """

    title: str
    entries: tuple[Entry, ...]
    output_rises: bool
    notes: tuple[str, ...]
    pid: PID

    @property
    def action(self) -> str:
        """The direction of control, in words that hold for every make."""
        return f"The output {'rises' if self.output_rises else 'falls'} when the measurement rises."

    def __getitem__(self, name: str) -> float | str:
        return {entry.name: entry.value for entry in self.entries}[name]

    def __repr__(self) -> str:
        width = max(len(entry.name) for entry in self.entries)
        rows = (f"  {entry.name:{width}}  {entry.text}" for entry in self.entries)
        return "\n".join([self.title, *rows, self.action, *self.notes])


def shortfalls(tuned: PID, runs: PID, unit: str) -> list[str]:
    """Say where the PID that a controller `runs` departs from the `tuned` one."""
    notes = []
    if tuned.kd and not math.isclose(tuned.tf, runs.tf):
        tuned_for = f"the tuning assumed {tuned.tf:.3g} {unit}"
        if runs.tf:
            notes.append(f"Its derivative filter is fixed at {runs.tf:.3g} {unit}; {tuned_for}.")
        else:
            notes.append(
                f"It has no derivative filter; {tuned_for}. The margins change and more noise "
                "reaches the output. On a noisy measurement, tune a PI controller."
            )
    if not math.isclose(tuned.b, runs.b, abs_tol=WEIGHT_ROUNDING):
        effect = "overshoot more" if runs.b > tuned.b else "be followed more slowly"
        notes.append(
            f"It will run with a set-point weight of {runs.b:.3g}, not {tuned.b:.3g}, so "
            f"set-point changes may {effect}. Load responses and margins do not depend on it."
        )
        has_integral_time = tuned.kp * tuned.ki > 0
        has_derivative_kick = tuned.c != 0 and tuned.kd != 0
        if runs.b > tuned.b >= 0 and has_integral_time and not has_derivative_kick:
            ti = tuned.kp / tuned.ki
            notes.append(
                f"To make up for that, pass the set-point through a lead of {tuned.b * ti:.3g} "
                f"{unit} and a lag of {runs.b * ti:.3g} {unit}."
            )
    if tuned.kd and not math.isclose(tuned.c, runs.c, abs_tol=WEIGHT_ROUNDING):
        notes.append(f"Its derivative weights the set-point by {runs.c:g}, not {tuned.c:g}.")
    return notes
