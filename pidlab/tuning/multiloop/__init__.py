"""Tune interacting loops, a cascade or feedforward."""
