"""An estimator as plain, versioned data, for `save`, `load` and pickle. docs/exports.md has the format."""

from __future__ import annotations

import inspect
import math
import re
from typing import Any

import numpy as np
import pandas as pd
from deap.tools import Logbook

from gpdt import __version__
from gpdt.problem.encoding import Encoder
from gpdt.problem.features import Column
from gpdt.trees.tree import Tree

FORMAT = "gpdt-model"
VERSION = 1
DTYPES = r"bool|u?int(8|16|32|64)|float(16|32|64)|str|bytes|object|datetime64\[\w+\]"
ARRAYS = ("left", "right", "features", "weights", "bias", "probabilities", "counts")
ROUTING = "_metadata_request"  # what `set_fit_request` asked for, which a parallel search needs


def get_state(estimator: Any) -> dict[str, Any]:
    """The parameters as they are, and the fitted attributes as JSON values. Private ones are left out."""
    public = {name: value for name, value in vars(estimator).items() if name[0] != "_" or name == ROUTING}
    return {
        "format": FORMAT,
        "version": VERSION,
        "gpdt": __version__,
        "parameters": {name: value for name, value in public.items() if not name.endswith("_")},
        "fitted": {name: encode(value) for name, value in public.items() if name.endswith("_")},
    }


def set_state(estimator: Any, state: dict[str, Any]) -> None:
    try:
        check_version(state)
    except ValueError as error:
        raise ValueError(f"The model cannot be restored: {error}.") from None
    # A parameter that is newer than the state takes its default.
    parameters = inspect.signature(type(estimator)).parameters.values()
    vars(estimator).update({each.name: each.default for each in parameters if each.default is not each.empty})
    vars(estimator).update(state["parameters"])
    vars(estimator).update({name: decode(value) for name, value in state["fitted"].items()})


def check_version(state: Any) -> None:
    if not isinstance(state, dict) or state.get("format") != FORMAT or type(state.get("version")) is not int:
        raise ValueError("it is not a gpdt model")
    if not 1 <= state["version"] <= VERSION:
        advice = "; a newer gpdt wrote it, so upgrade" if state["version"] > VERSION else ""
        raise ValueError(
            f"it has model format {state['version']}, and this gpdt reads up to {VERSION}{advice}"
        )


def encode(value: Any) -> Any:
    """JSON values, with a "type" on whatever JSON lacks. An object of any other kind is left as it is."""
    if isinstance(value, Tree):
        return {"type": "tree", **{name: getattr(value, name).tolist() for name in ARRAYS}}
    if isinstance(value, Encoder):
        return {"type": "encoder", "columns": [encode(column._asdict()) for column in value.columns]}
    if isinstance(value, Logbook):
        return {"type": "logbook", "header": encode(value.header), "records": encode(list(value))}
    if isinstance(value, np.ndarray):
        dtype = {"U": "str", "S": "bytes"}.get(value.dtype.kind, value.dtype.name)
        values = (value.astype(str) if value.dtype.kind in "SM" else value).tolist()
        is_plain = re.fullmatch(DTYPES, dtype) and (dtype != "object" or all(map(np.isscalar, values)))
        return {"type": "array", "dtype": dtype, "values": encode(values)} if is_plain else value
    if isinstance(value, np.generic):
        return encode(value.item())
    if isinstance(value, float) and not math.isfinite(value):
        return {"type": "float", "value": repr(value)}
    if type(value) in (set, frozenset):
        return encode(sorted(value, key=repr))
    if type(value) in (list, tuple, range) or isinstance(value, pd.Index):
        return [encode(item) for item in value]
    if type(value) is dict:
        if "type" in value or not all(isinstance(key, str) for key in value):
            return {"type": "dict", "items": encode(list(value.items()))}
        return {key: encode(item) for key, item in value.items()}
    return value


def decode(value: Any) -> Any:
    if type(value) is list:
        return [decode(item) for item in value]
    if type(value) is not dict:
        return value
    match value.get("type"):
        case None:
            return {key: decode(item) for key, item in value.items()}
        case "tree":
            return _decode_tree(value)
        case "encoder":
            stored = decode(value["columns"])
            columns = (
                Column(**{key.replace("gaps", "missing"): each[key] for key in each}) for each in stored
            )
            return Encoder(
                tuple(
                    column._replace(categories=tuple(column.categories), rare=tuple(column.rare))
                    for column in columns
                )
            )
        case "logbook":
            logbook = Logbook()
            logbook.header = decode(value["header"])
            logbook.extend(decode(value["records"]))
            return logbook
        case "array" if re.fullmatch(DTYPES, value["dtype"]):
            return np.array(decode(value["values"]), value["dtype"])
        case "float":
            return float(value["value"])
        case "dict":
            return dict(decode(value["items"]))
    raise ValueError(f"it holds a value of the unknown type {value.get('dtype', value['type'])!r}")


def _decode_tree(value: dict[str, Any]) -> Tree:
    """The compiled code trusts a tree's indices, so a stored one is checked in full."""
    arrays: dict[str, Any] = {name: np.array(value[name]) for name in ARRAYS}
    for name, array in arrays.items():
        kinds = "i" if name in ("left", "right", "features") else "if"
        n_dimensions = 1 if name in ("left", "right", "bias") else 2
        if array.dtype.kind not in kinds or not np.isfinite(array).all():
            raise ValueError(f"the tree's {name!r} holds something other than its finite numbers")
        if array.ndim != n_dimensions or len(array) != len(arrays["left"]):
            raise ValueError(f"the tree's {name!r} does not have one entry for each node")
    tree = Tree(**arrays)
    if tree.weights.shape != tree.features.shape or tree.counts.shape != tree.probabilities.shape:
        raise ValueError("the tree's arrays differ in width")
    children = np.array([tree.left[tree.splits], tree.right[tree.splits]])
    has_one_parent = np.array_equal(np.sort(children, axis=None), np.arange(1, tree.n_nodes))
    if not has_one_parent or (children <= tree.splits).any() or (tree.right[tree.is_leaf] != -1).any():
        raise ValueError("its nodes do not form a tree: a link makes a cycle, is shared or leads nowhere")
    if (tree.probabilities < 0).any() or not np.allclose(tree.probabilities.sum(axis=1), 1):
        raise ValueError("the tree's probabilities are negative or do not total 1")
    if (tree.counts < 0).any() or (tree.features < -1).any():
        raise ValueError("the tree has a negative count or feature")
    return tree
