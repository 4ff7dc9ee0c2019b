"""A teacher is a model too large to read. Its answers on made-up rows keep the search from overfitting."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import threadpool_limits

from gpdt.compact.blend import Blend, Space
from gpdt.compact.lessons import Taught, Units
from gpdt.compact.made_up import make_up_rows
from gpdt.problem.dataset import Dataset
from gpdt.problem.encoding import Encoder

FEWEST_ROWS = 30  # from which our teacher can tell how far to trust itself
ENOUGH_ROWS = 10_000  # past which a small tree cannot overfit much
MADE_UP_ROWS, MADE_UP_PER_ROW, MADE_UP_CELLS = 16_000, 150, 25_000_000
WORTH = 3000  # the made-up rows together weigh as much as this many real ones
WILD = 1e4  # spreads from the median
BATCH = 2048


def teach(teacher: Any, data: Dataset, encoder: Encoder, rng: np.random.Generator) -> Taught | None:
    """Made-up rows with the teacher's answers, or None where there is no teacher or no need of one."""
    is_ours = isinstance(teacher, str)
    if teacher is None or np.ptp(data.y) == 0 or (is_ours and not FEWEST_ROWS <= len(data) <= ENOUGH_ROWS):
        return None
    lows, spans = _tame_ranges(data.X)
    data = Dataset(((data.X - lows) / spans).clip(0, 1), data.y, data.weights, data.n_classes)
    count = min(MADE_UP_ROWS, MADE_UP_PER_ROW * len(data), MADE_UP_CELLS // data.X.shape[1])
    with threadpool_limits(1):  # BLAS sums in another order on more threads
        answers = Blend(data, rng) if is_ours else _fitted_copy(teacher, data, rng)
        space = answers.space if isinstance(answers, Blend) else Space(data, np.ones(data.X.shape[1]))
        sources = data.sample(ENOUGH_ROWS, rng)
        X = make_up_rows(sources, encoder, space(sources.X), count, rng)
        scores = np.vstack([answers(X[start : start + BATCH]) for start in range(0, count, BATCH)])
    totals = scores.sum(axis=1, keepdims=True)
    if not (totals > 0).all():
        raise ValueError("The teacher gave probabilities that are NaN, or 0 for every class.")
    return Taught(lows + X * spans, scores / totals, WORTH / (WORTH + data.weights.sum()))


def _tame_ranges(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and length of each feature's range without wild values, which would blind a forest."""
    centres, spreads = Units.fit(X)
    lows, highs = ((centres + reach * spreads).clip(0, 1) for reach in (-WILD, WILD))
    return lows, highs - lows


def _fitted_copy(teacher: Any, data: Dataset, rng: np.random.Generator) -> Callable[[np.ndarray], np.ndarray]:
    """The user's classifier, as a function from rows to the probability of each class."""
    model, seed = clone(teacher), int(rng.integers(2**31))
    settings = model.get_params().items()
    model.set_params(
        **{name: seed for name, value in settings if name.endswith("random_state") and value is None}
    )
    if has_fit_parameter(model, "sample_weight"):
        model.fit(data.X.copy(), data.y, sample_weight=data.weights.copy())
    else:  # weights become repeats, of ten a row at most on average
        repeats = np.round(data.weights * min(1, 10 / data.weights.mean())).clip(min=1).astype(int)
        model.fit(data.X.repeat(repeats, axis=0), data.y.repeat(repeats))

    def answers(X: np.ndarray) -> np.ndarray:
        if not hasattr(model, "predict_proba"):
            return np.eye(data.n_classes)[np.asarray(model.predict(X.copy()), int)]
        probabilities = np.zeros((len(X), data.n_classes))
        probabilities[:, np.unique(data.y)] = model.predict_proba(X.copy())
        return probabilities

    return answers
