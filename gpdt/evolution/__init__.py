"""Genetic programming of trees: the grammar, the kernels, the toolbox and the loop."""
