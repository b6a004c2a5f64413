"""scikit-learn's decision trees. Only fitted attributes are read, so it need not be installed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cpn_dt.errors import Error
from cpn_dt.model.features import Feature
from cpn_dt.model.module import Decision, Module, Rule, Source
from cpn_dt.readers.options import Options
from cpn_dt.readers.trees import (
    class_labels,
    feature_names,
    finite,
    learned,
    output_names,
    rounds_above,
    threshold,
    tree_rules,
)


def read_tree(estimator: Any, options: Options) -> Module:
    nodes, values = arrays_of(estimator)
    features = features_of(estimator, options)
    routed, note = routing([nodes], options)
    if not hasattr(estimator, "classes_"):
        columns = finite(values[:, :, 0]).T.tolist()
    elif estimator.n_outputs_ == 1:
        columns = [_likeliest(values[:, 0], class_labels(estimator.classes_, options))]
    else:
        if options.class_names is not None:
            raise Error("class_names cannot name the classes of several outputs; leave it out")
        labels = [class_labels(known, options) for known in estimator.classes_]
        columns = [_likeliest(values[:, k], known) for k, known in enumerate(labels)]
    decisions = rows_of(columns)
    return Module(
        name=options.name,
        features=features,
        rules=rules_of(nodes, features, decisions, routed),
        outputs=output_names(len(columns)),
        default=decisions[0],
        source=Source(trained=True, notes=(note,)),
    )


def _likeliest(shares: Any, labels: Sequence[Decision]) -> list[Decision]:
    return [labels[best] for best in shares[:, : len(labels)].argmax(axis=1).tolist()]


def rows_of(columns: list[list[Decision]]) -> list[Decision]:
    return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))


def arrays_of(estimator: Any) -> tuple[Any, Any]:
    state = estimator.tree_.__getstate__()
    return state["nodes"], state["values"]


def features_of(estimator: Any, options: Options) -> tuple[Feature, ...]:
    known = getattr(estimator, "feature_names_in_", None)
    return learned(feature_names(known, estimator.n_features_in_, options))


def routing(trees: list[Any], options: Options) -> tuple[bool, str]:
    """Whether missing values follow scikit-learn's routes, and a note that says so."""
    stored = all("missing_go_to_left" in nodes.dtype.names for nodes in trees)
    if options.missing == "route" and not stored:
        raise Error("this model stores no routes for missing values; leave out missing='route'")
    if options.missing is None and stored and any(map(_trained_on_missing, trees)):
        return True, "The model was trained on missing values, so they follow its learned routes."
    if options.missing == "route":
        return True, "Missing values follow scikit-learn's routes."
    return False, (
        "Missing values fall back to the root's prediction; "
        'missing="route" (--missing route) gives scikit-learn\'s own answer.'
    )


def _trained_on_missing(nodes: Any) -> bool:
    """Without missing values in training, each route simply leads to the larger child."""
    splits = nodes[nodes["left_child"] >= 0]
    left, right = (nodes["n_node_samples"][splits[side]] for side in ("left_child", "right_child"))
    chosen = splits["missing_go_to_left"].astype(bool) != (left > right)
    return bool(chosen.any() or np.isinf(splits["threshold"]).any())


def rules_of(
    nodes: Any, features: tuple[Feature, ...], decisions: list[Decision], routed: bool
) -> tuple[Rule, ...]:
    names = [feature.name for feature in features]
    tested, edges = nodes["feature"].tolist(), rounds_above(nodes["threshold"]).tolist()
    routes = nodes["missing_go_to_left"].tolist() if routed else [None] * len(nodes)
    return tree_rules(
        nodes["left_child"].tolist(),
        nodes["right_child"].tolist(),
        lambda node: threshold(names[tested[node]], edges[node], routes[node]),
        decisions,
    )
