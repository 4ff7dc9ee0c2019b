"""Changing a fitted tree by hand."""


class Editable:
    """The edits that every estimator has."""
