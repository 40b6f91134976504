"""Tell from the words in a column's name whether it is a time, an output or a measurement."""

import re

# For each role, the words that settle it, and the words that only suggest it.
SURE_WORDS = {
    "time": {"time", "timestamp", "datetime", "elapsed", "zeit", "temps", "tiempo", "tempo"},
    "mv": {"mv", "op", "co", "u", "manipulated"},
    "pv": {"pv", "y", "measurement", "measured"},
}
LIKELY_WORDS = {
    "time": {"date", "datum", "seconds", "sec", "secs", "millis", "ms", "minutes", "hours"},
    "mv": {"cv", "input", "valve", "heater", "command", "pwm", "duty", "power", "out", "output"},
    "pv": {"temperature", "temp", "flow", "level", "pressure", "speed", "position", "response"},
}
SETPOINT_WORDS = {"sp", "sv", "setpoint", "target", "ref", "reference"}
NOT_SIGNALS = SETPOINT_WORDS | {"set", "id", "index", "mode"}

_SHORTEST_TITLE = 40  # characters; a heading this long is a description, whatever its words


def words(name: str) -> set[str]:
    """Split a name such as "FIC101.PV" or "ValvePosition (%)" into lower-case words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name)
    return set(re.findall(r"[^\W\d_]+", spaced.casefold()))


def suggests(name: str, role: str) -> bool:
    """Say whether a name has any word for the role "time", "mv" or "pv"."""
    return bool(words(name) & (SURE_WORDS[role] | LIKELY_WORDS[role]))


def is_setpoint(name: str) -> bool:
    """Say whether a name is that of a set-point, such as "TIC1.SP" or "Set point"."""
    return bool(words(name) & SETPOINT_WORDS or {"set", "point"} <= words(name))


def is_time(name: str) -> bool:
    """Say whether a name is that of a time axis. "T (°C)" is not, and "t (s)" is."""
    is_letter_t = re.fullmatch(r"t([\W_]+(s|ms|sec|min|h)\W*)?", name.strip().casefold())
    may_be_temperature = name == "T"
    return bool(is_letter_t and not may_be_temperature) or suggests(name, "time")


def is_column_name(heading: str) -> bool:
    """Say whether a heading reads like a column's name and not like a unit or a title."""
    names_time = bool(words(heading) & SURE_WORDS["time"])  # The likely words include units.
    names_signal = suggests(heading, "mv") or suggests(heading, "pv")
    return (names_time or names_signal) and len(heading) < _SHORTEST_TITLE
