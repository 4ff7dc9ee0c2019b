"""scikit-learn's models for a table, with median imputation and its indicators, and one-hot categories."""

from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, tree
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

PEERS = ["forest", "boosting", "linear", "cart_16", "cart_8", "cart_4", "cart_2"]


def peer(name: str, is_regression: bool, seed: int) -> Pipeline:
    """The encoder and the model. CART's size and least leaf are chosen by 3-fold validation."""

    def of(module: Any, stem: str) -> Any:
        return getattr(module, stem + ("Regressor" if is_regression else "Classifier"))

    if name == "forest":
        model = of(ensemble, "RandomForest")(
            200, max_features=0.33 if is_regression else "sqrt", random_state=seed
        )
    elif name == "boosting":
        model = of(ensemble, "HistGradientBoosting")(random_state=seed)
    elif name == "linear" and is_regression:
        model = linear_model.RidgeCV(np.logspace(-2, 3, 11))
    elif name == "linear":
        model = linear_model.LogisticRegression(C=0.3, max_iter=500)
    else:
        sizes = [size for size in (2, 4, 8, 16) if size <= int(name.removeprefix("cart_"))]
        model = GridSearchCV(
            of(tree, "DecisionTree")(random_state=seed),
            {"max_leaf_nodes": sizes[-3:], "min_samples_leaf": [0.002, 0.01, 0.04]},
            scoring="r2" if is_regression else "neg_brier_score",
            cv=KFold(3, shuffle=True, random_state=0),
        )
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    categories = OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=5, sparse_output=False)
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=categories
    )
    return make_pipeline(columns, model)
