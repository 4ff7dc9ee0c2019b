"""Genetic programming of trees: the grammar, the operators and their kernels, and the two toolboxes."""
