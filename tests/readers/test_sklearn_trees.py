import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.pipeline import make_pipeline
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

import cpn_dt
from tests.support.nets import cpncheck_decisions, needs_sml, sml_enabled
from tests.support.trained import DATA, edge_rows, with_holes

CASES = [
    (DecisionTreeClassifier, "iris"),
    (DecisionTreeClassifier, "cancer"),
    (ExtraTreeClassifier, "cancer"),
    (DecisionTreeRegressor, "diabetes"),
    (ExtraTreeRegressor, "diabetes"),
]


def fitted(kind, data, holes=False):
    rows, target = DATA[data]
    rows = with_holes(rows) if holes else rows
    tree = kind(max_leaf_nodes=24, random_state=0).fit(rows, target)
    return tree, np.vstack([rows[::4], edge_rows(tree, rows)])


def decisions(model, rows):
    net = cpn_dt.build_net(model)
    return [net.fire(row).decision for row in rows]


@pytest.mark.parametrize("holes", [False, True])
@pytest.mark.parametrize(("kind", "data"), CASES)
def test_both_nets_equal_predict(kind, data, holes, tmp_path):
    tree, rows = fitted(kind, data, holes)
    model = cpn_dt.load(tree)
    assert cpn_dt.audit(model).verdict == "deterministic"
    for typed in (rows, rows.astype(np.float32)):
        expected = tree.predict(typed).tolist()
        assert decisions(model, typed) == expected
        assert cpncheck_decisions(model, typed, tmp_path / "tree.cpn") == expected


@needs_sml
@pytest.mark.parametrize("holes", [False, True])
@pytest.mark.parametrize(("kind", "data"), CASES[1::2])
def test_sml_reaches_the_same_leaves(kind, data, holes, tmp_path):
    tree, rows = fitted(kind, data, holes)
    left, right = tree.tree_.children_left, tree.tree_.children_right

    def leaves(node):
        return [node] if left[node] < 0 else leaves(left[node]) + leaves(right[node])

    expected = [[f"T_rule_{leaves(0).index(leaf) + 1}"] for leaf in tree.apply(rows)]
    assert sml_enabled(cpn_dt.load(tree), rows, tmp_path) == expected


@pytest.mark.parametrize("labels", [["b", "a"], [True, False], [-2, 7], [-2.0, 3.0]])
def test_names_and_labels_survive_skops(labels, tmp_path):
    tree = DecisionTreeClassifier().fit(pd.DataFrame({"größe (cm)": [1, 2]}), labels)
    skops.io.dump(tree, tmp_path / "tree.skops")
    model = cpn_dt.load(tmp_path / "tree.skops")
    assert model == cpn_dt.load(tree)
    found = decisions(model, [{"größe (cm)": 1}, {"größe (cm)": 2}])
    assert list(map(repr, found)) == list(map(repr, labels))


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_several_outputs(kind, tmp_path):
    rows, target = DATA["iris"]
    tree = kind(max_depth=4, random_state=0).fit(rows, np.column_stack([target, target % 2 * 5]))
    skops.io.dump(tree, tmp_path / "tree.skops")
    found = decisions(cpn_dt.load(tmp_path / "tree.skops"), rows)
    assert [[record["y0"], record["y1"]] for record in found] == tree.predict(rows).tolist()


def test_one_leaf(tmp_path):
    model = cpn_dt.load(DecisionTreeRegressor().fit([[1], [2]], [3, 3]))
    assert cpn_dt.build_net(model).fire({}).status == "fired"
    assert cpncheck_decisions(model, [{}], tmp_path / "leaf.cpn") == [3.0]


@pytest.mark.parametrize(
    ("values", "probe", "label"), [([0.1, 0.2], 0.15, 1), ([1, 2], 1.50000001, 0)]
)
def test_inputs_are_cut_to_float32(values, probe, label):
    tree = DecisionTreeClassifier().fit([[value] for value in values], [0, 1])
    assert decisions(cpn_dt.load(tree), [[probe]]) == [label]


def test_a_split_at_infinity_is_alive():
    model = cpn_dt.load(DecisionTreeClassifier().fit([[1], [2], [np.nan], [np.nan]], [0, 0, 1, 1]))
    assert decisions(model, [[1e30], [None]]) == [0, 1]
    assert cpn_dt.audit(model).findings == ()


def test_missing_values_fall_back_unless_routed():
    tree, _ = fitted(DecisionTreeClassifier, "cancer")
    rows = with_holes(DATA["cancer"][0])
    model = cpn_dt.load(tree)
    firing = cpn_dt.build_net(model).fire({})
    assert (firing.status, firing.decision) == ("fallback", 1)
    assert 'missing="route"' in model.source.notes[0]
    assert decisions(cpn_dt.load(tree, missing="route"), rows) == tree.predict(rows).tolist()
    learned, _ = fitted(DecisionTreeClassifier, "cancer", holes=True)
    assert cpn_dt.build_net(cpn_dt.load(learned, missing="fallback")).fire({}).status == "fallback"


def test_given_names():
    tree, _ = fitted(DecisionTreeClassifier, "iris")
    model = cpn_dt.load(tree, feature_names=list("abcd"), class_names=["p", "q", "r"])
    assert decisions(model, [{"c": 1, "d": 0.1}]) == ["p"]
    with pytest.raises(cpn_dt.Error, match="4 features, but 1 are named"):
        cpn_dt.load(tree, feature_names=["a"])


class Planted:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_pickles_load_only_when_trusted(tmp_path, file):
    with pytest.raises(cpn_dt.Error, match="--trust-pickle"):
        cpn_dt.load(file("planted.pkl", pickle.dumps(Planted(tmp_path / "ran"))))
    assert not (tmp_path / "ran").exists()
    tree, _ = fitted(DecisionTreeClassifier, "iris")
    joblib.dump(tree, tmp_path / "tree.joblib", compress=3)
    for path in (tmp_path / "tree.joblib", file("tree.pkl", pickle.dumps(tree))):
        assert cpn_dt.load(path, trust_pickle=True) == cpn_dt.load(tree)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (DecisionTreeClassifier(), "not fitted"),
        (make_pipeline(DecisionTreeClassifier()), "last step"),
        (42, "builtins.int cannot be read"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(cpn_dt.Error, match=message):
        cpn_dt.load(source)
