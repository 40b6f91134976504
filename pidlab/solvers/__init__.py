"""Numerical optimisers that know nothing of control."""
