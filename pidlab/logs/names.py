"""What the words in a column's name say about it."""

import re

# For each role, the words that settle it and then the words that only suggest it.
ROLES = {
    "time": (
        {"time", "timestamp", "datetime", "elapsed", "zeit", "temps", "tiempo", "tempo"},
        {"date", "datum", "seconds", "sec", "secs", "millis", "ms", "minutes", "hours"},
    ),
    "mv": (
        {"mv", "op", "co", "u", "manipulated"},
        {"cv", "input", "valve", "heater", "command", "pwm", "duty", "power", "out", "output"},
    ),
    "pv": (
        {"pv", "y", "measurement", "measured"},
        {"temperature", "temp", "flow", "level", "pressure", "speed", "position", "response"},
    ),
}
NOT_SIGNALS = {"sp", "sv", "setpoint", "set", "target", "ref", "reference", "id", "index", "mode"}


def words(name: str) -> set[str]:
    """Split a name such as "FIC101.PV" or "ValvePosition (%)" into lower-case words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name)
    return set(re.findall(r"[^\W\d_]+", spaced.casefold()))


def is_time(name: str) -> bool:
    """Say whether a name is that of a time axis. "T (°C)" is not, and "t (s)" is."""
    plain = re.fullmatch(r"t([\W_]+(s|ms|sec|min|h)\W*)?", name.strip().casefold())
    return bool((plain and name != "T") or any(words(name) & known for known in ROLES["time"]))


def is_known(name: str) -> bool:
    """Say whether a heading reads like a column's name and not like a unit or a title."""
    known = ROLES["time"][0].union(*ROLES["mv"], *ROLES["pv"])
    return bool(words(name) & known) and len(name) < 40
