"""What the loop needs of a toolbox, and how a toolbox keeps its aliases."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from deap import base

from gpdt.loop.seeds import ALIASES
from gpdt.problem.dataset import Dataset

if TYPE_CHECKING:
    from gpdt.loop.stages import Stages

_OWN = ...  # in a stored alias, the keyword that stands for its own toolbox


class Replacement(partial[Any]):
    """An alias that is not the stock one. It notes that it was called, so that a run can warn if not."""

    was_called = False

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        self.was_called = True
        return partial.__call__(self, *arguments, **keywords)


class _Alias:
    """An alias gets its `toolbox=` keyword when it is looked up, as a method gets `self`.

    Stored with it, it would make a reference cycle, and a fit's rows would outlive the fit.
    """

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, toolbox: Any, owner: Any = None) -> Any:
        if toolbox is None:
            return self
        if (stored := vars(toolbox).get(self.name)) is None:
            raise AttributeError(f"The toolbox has no alias {self.name!r}.")
        if stored.keywords.get("toolbox") is not _OWN:
            return stored
        bound = type(stored)(stored.func, *stored.args, **{**stored.keywords, "toolbox": toolbox})
        bound.__dict__ = vars(stored)
        return bound

    def __set__(self, toolbox: Any, value: Any) -> None:
        given = value if isinstance(value, partial) else partial(value)
        is_own = given.keywords.get("toolbox") is toolbox
        keywords = {**given.keywords, "toolbox": _OWN} if is_own else given.keywords
        is_stock = self.name not in VARIATION or given.func is toolbox.STOCK.get(self.name)
        stored = (partial if is_stock else Replacement)(given.func, *given.args, **keywords)
        vars(stored).update(vars(given))
        vars(toolbox)[self.name] = stored

    def __delete__(self, toolbox: Any) -> None:
        if vars(toolbox).pop(self.name, None) is None:
            raise AttributeError(f"The toolbox has no alias {self.name!r}.")


# The aliases that make trees. Whether a run calls one depends on the others.
VARIATION = ("individual", "expr", "mutate", "mutate_subtree", "mutate_point", "mate")


class BaseToolbox(base.Toolbox):
    """DEAP's toolbox, with the rows and the settings that the loop reads."""

    STOCK: ClassVar[dict[str, Callable[..., Any]]] = {}  # the function of each alias that makes trees

    def __init__(self, data: Dataset) -> None:
        super().__init__()
        self._data = data
        self.fitness_weights: Sequence[float] = (1.0,)
        self.crossover_probability = 0.0
        self.make_model: Callable[[Any, Any], Any] | None = None  # of itself and a result, for `to_model`

    @property
    def data(self) -> Dataset:
        """Read-only, since `evaluate` has laid these rows out for itself."""
        return self._data

    def stages(self, map_tasks: Callable[..., Any] = map) -> Stages:
        """The stages of a generation, as the aliases stand now."""
        raise NotImplementedError


for _name in ALIASES:
    setattr(BaseToolbox, _name, _Alias(_name))


def keywords_if(toolbox: base.Toolbox, alias: str, function: Any) -> dict[str, Any] | None:
    """The keywords that `alias` was registered with, if it is this function on this toolbox, else None."""
    stored = vars(toolbox).get(alias)
    if stored is None or stored.func is not function or stored.args:
        return None
    return stored.keywords if stored.keywords.get("toolbox", _OWN) is _OWN else None


def is_registered(toolbox: base.Toolbox, **functions: Any) -> bool:
    """Whether each of these aliases is that function."""
    return all(keywords_if(toolbox, alias, function) is not None for alias, function in functions.items())


def replacements(toolbox: base.Toolbox) -> dict[str, Replacement]:
    return {name: alias for name in VARIATION if isinstance(alias := vars(toolbox).get(name), Replacement)}
