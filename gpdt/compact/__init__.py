"""Compact trees: operators that look at the data, a teacher, and the toolbox that joins them."""
