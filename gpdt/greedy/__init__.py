"""Axis-parallel trees grown from the top, one best split at a time."""
