"""Distillation: a teacher, too large to read, labels synthetic rows for the tree to learn from."""
