"""Textbook tuning rules."""

from pidlab.tuning.classical.method import by_rule

__all__ = ["by_rule"]
