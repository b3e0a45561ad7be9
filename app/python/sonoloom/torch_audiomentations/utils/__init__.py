"""Helpers for configurations and for transforms of your own."""
