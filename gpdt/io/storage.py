"""Models as JSON files. Loading one runs no code from it."""

from __future__ import annotations

import json
import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

import gpdt
from gpdt.estimators.state import check_version, decode, encode, get_state, set_state
from gpdt.files import write_atomically
from gpdt.problem.encoding import Encoder
from gpdt.problem.features import Category, Column
from gpdt.trees.tree import Tree

MAX_BYTES = 64 * 2**20
ESTIMATORS = ("GPDTClassifier", "CompactTreeClassifier", "PrunedTreeClassifier", "C45Classifier")


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted classifier as JSON. A failure leaves an existing file as it was.

    Parameters that hold code or objects, such as `configure`, are only named in the file.
    """
    kinds = [kind.__name__ for kind in type(model).__mro__ if kind.__name__ in ESTIMATORS]
    if not kinds:
        raise TypeError(f"save takes a gpdt classifier and then a path, not {type(model).__name__}.")
    check_is_fitted(model)
    state = get_state(model)
    parameters = {name: encode(value) for name, value in state.pop("parameters").items()}
    unsaved = [name for name, value in parameters.items() if not _is_json(value)]
    if not _is_json(state["fitted"]["classes_"]):
        raise ValueError(
            f"JSON cannot store labels such as {model.classes_[0]!r}."
            " Fit the model to y.astype(str), or pickle it."
        )
    if odd := [name for name, value in state["fitted"].items() if not _is_json(value)]:
        raise ValueError(
            f"{odd[0]} holds objects that JSON cannot store. Use text or numbers, or pickle the model."
        )
    saved = {name: value for name, value in parameters.items() if name not in unsaved}
    fitted = state.pop("fitted")
    state |= {"estimator": kinds[0], "parameters": saved, "unsaved_parameters": unsaved, "fitted": fitted}
    content = (_layout(state, 3) + "\n").encode()
    if len(content) > MAX_BYTES:
        raise ValueError(
            f"The model is over the limit of {MAX_BYTES >> 20} MiB for a file. Prune it, or pickle it."
        )
    with write_atomically(path) as file:
        file.write(content)


def load(path: str | os.PathLike[str]) -> Any:
    """The classifier that `save` wrote. A file that is damaged, too large or too new raises ValueError."""
    with Path(path).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    try:
        if len(content) > MAX_BYTES:
            raise ValueError(f"it is too large, over the limit of {MAX_BYTES >> 20} MiB")
        return _restore(json.loads(content))
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        reason = f"it is damaged, or not JSON ({error})"
    except RecursionError:
        reason = "it is nested too deeply"
    except KeyError as error:
        reason = f"it is damaged: the entry {error} is absent"
    except (TypeError, AttributeError, OverflowError) as error:
        reason = f"it is damaged: an entry is of the wrong kind ({error})"
    except ValueError as error:
        reason = str(error)
    raise ValueError(f"{os.fspath(path)}: {reason}. Expected a model as gpdt saved it.")


def _restore(state: Any) -> Any:
    check_version(state)
    if state["estimator"] not in ESTIMATORS:
        raise ValueError(f"it names the unknown estimator {state['estimator']!r}")
    model = getattr(gpdt, state["estimator"])()
    parameters = {name: decode(value) for name, value in state["parameters"].items() if name in vars(model)}
    fitted = {name: value for name, value in state["fitted"].items() if name[-1:] == "_" != name[:1]}
    set_state(model, {**state, "parameters": parameters, "fitted": fitted})
    _check_parts_agree(vars(model))
    return model


def _check_parts_agree(fitted: dict[str, Any]) -> None:
    main = {"tree": fitted["tree_"], "importances": fitted["feature_importances_"]}
    encoder, classes = fitted["encoder_"], fitted["classes_"]
    if not (isinstance(encoder, Encoder) and all(map(_is_column, encoder.columns))):
        raise TypeError("encoder_")
    if not (isinstance(classes, np.ndarray) and isinstance(fitted["target_name_"], str | None)):
        raise TypeError("classes_ or target_name_")
    names = [column.name for column in encoder.columns]
    sizes = {fitted["n_features_in_"], len(set(names)), len(names)}
    for entry in [main, *fitted.get("smaller_trees_", []), *fitted.get("front_", [])]:
        _check_tree(entry["tree"], encoder, classes)
        sizes.add(len(entry["importances"]))
    if len(sizes) > 1 or list(fitted.get("feature_names_in_", names)) != names:
        raise ValueError("its lists of columns disagree")


def _check_tree(tree: Any, encoder: Encoder, classes: np.ndarray) -> None:
    if not isinstance(tree, Tree):
        raise TypeError("a tree")
    if classes.shape != tree.probabilities.shape[1:] or len(set(classes.tolist())) != len(classes):
        raise ValueError("its classes do not match the tree")
    if tree.features.max() >= len(encoder.features) or (tree.features[tree.splits, 0] < 0).any():
        raise ValueError("a split reads a feature that the model lacks")


def _is_column(column: Column) -> bool:
    if column.median is not None:
        has_content = math.isfinite(column.median) and column.magnitude >= 0 and not column.known
    else:
        has_content = all(isinstance(value, Category) for value in column.known)
    return has_content and isinstance(column.name, str) and isinstance(column.key, Category)


def _is_json(value: Any) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return True


def _layout(value: Any, levels: int, indent: str = "\n") -> str:
    """JSON with a line for each entry of the outer objects, rather than for each number."""
    if not (levels and value and isinstance(value, dict)):
        return json.dumps(value)
    inner = indent + "  "
    entries = (f"{inner}{json.dumps(key)}: {_layout(item, levels - 1, inner)}" for key, item in value.items())
    return "{" + ",".join(entries) + indent + "}"
