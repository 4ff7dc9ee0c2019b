"""Improving a tree for a problem: split search, TAO and gradient refinement."""
