"""Which reader takes a fitted object."""

from typing import Any

from cpn_dt.errors import Error
from cpn_dt.model.module import Model
from cpn_dt.readers.boosters.lightgbm import read_lightgbm_object
from cpn_dt.readers.boosters.xgboost import read_xgboost_object
from cpn_dt.readers.options import Options
from cpn_dt.readers.sklearn_ensembles import (
    read_forest,
    read_gradient_boosting,
    read_histogram_boosting,
)
from cpn_dt.readers.sklearn_trees import read_tree
from cpn_dt.readers.skops_file import Stored, class_of

_READERS = {
    "DecisionTree": (read_tree, "tree_"),
    "ExtraTree": (read_tree, "tree_"),
    "RandomForest": (read_forest, "estimators_"),
    "ExtraTrees": (read_forest, "estimators_"),
    "GradientBoosting": (read_gradient_boosting, "estimators_"),
    "HistGradientBoosting": (read_histogram_boosting, "_predictors"),
}
_WAYS_OUT = {
    "Pipeline": "pass its last step, and give it inputs that the earlier steps have transformed",
    "GridSearchCV": "pass its best_estimator_",
    "RandomizedSearchCV": "pass its best_estimator_",
}


def read_estimator(estimator: Any, options: Options) -> Model:
    library, name = class_of(estimator)
    if library in ("xgboost", "lightgbm") and not isinstance(estimator, Stored):
        read_object = read_xgboost_object if library == "xgboost" else read_lightgbm_object
        if name == "Booster" or name.startswith(("XGB", "LGBM")):
            _require_fitted(name, name == "Booster" or estimator.__sklearn_is_fitted__())
            return read_object(estimator, options)
    family = name.removesuffix("Classifier").removesuffix("Regressor")
    # By exact class: a subclass may predict in a way of its own.
    if library != "sklearn" or family not in _READERS:
        way_out = (
            "save it with its own save_model"
            if library in ("xgboost", "lightgbm")
            else _WAYS_OUT.get(name, "pass a path, or a fitted tree, forest or boosted model")
        )
        raise Error(f"a {library}.{name} cannot be read; {way_out}")
    read, fitted = _READERS[family]
    _require_fitted(name, hasattr(estimator, fitted))
    if options.class_names is not None and not hasattr(estimator, "classes_"):
        raise Error(f"a {name} has no classes; leave out class_names")
    return read(estimator, options)


def _require_fitted(name: str, fitted: bool) -> None:
    if not fitted:
        raise Error(f"the {name} is not fitted; call fit first")
