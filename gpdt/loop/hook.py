"""What the loop and the hook tell each other, inside a hook's `(tree, data) -> tree`.

So it passes through any wrapper that a user puts around the stock hook.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from gpdt.problem.dataset import Dataset
from gpdt.trees.tree import Tree

Step = dict[str, Any]


class HookData(Dataset):
    """The rows, and what else the stock hooks need to know of the run."""

    def __init__(self, rows: Dataset, *, hurried: bool = False, is_users_fitness: bool = False) -> None:
        vars(self).update(vars(rows), hurried=hurried, is_users_fitness=is_users_fitness)

    hurried: bool  # after Ctrl-C
    is_users_fitness: bool  # the tree was bred for another fitness than the stock one

    @classmethod
    def of(cls, data: Dataset) -> HookData:
        """What a hook was given. Plain rows say nothing of a run."""
        return data if isinstance(data, cls) else cls(data)


class HookResult(Tree):
    """A tree, and the measures after each step that led to it."""

    steps: Sequence[Step] = ()

    @classmethod
    def of(cls, tree: Tree, steps: Sequence[Step]) -> HookResult:
        result = cls(**_fields(tree))
        vars(result)["steps"] = steps
        return result


def tree_and_steps(tree: Tree) -> tuple[Tree, list[Step]]:
    """What a hook returned, as a plain tree and its steps, if any."""
    return (Tree(**_fields(tree)), list(tree.steps)) if isinstance(tree, HookResult) else (tree, [])


def _fields(tree: Tree) -> dict[str, Any]:
    return {field.name: getattr(tree, field.name) for field in fields(Tree)}
