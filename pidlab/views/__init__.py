"""Figures, widgets and reports. The other packages compute; this one draws."""

from pidlab.views.explore import explore
from pidlab.views.figure import subplots
from pidlab.views.notebook import say, show, table
from pidlab.views.style import METHODS, colour, line

__all__ = ["METHODS", "colour", "explore", "line", "say", "show", "subplots", "table"]
