"""Trained models, and the inputs on which they are hardest to reproduce."""

import numpy as np
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris

DATA = {
    "iris": load_iris(return_X_y=True),
    "cancer": load_breast_cancer(return_X_y=True),
    "diabetes": load_diabetes(return_X_y=True),
}


def around(threshold):
    """The threshold and its neighbours in both precisions, and where float32 rounding turns."""
    single = np.float32(threshold)
    beside = [np.nextafter(single, np.float32(way)) for way in (-np.inf, np.inf)]
    centres = [threshold, float(single), *((float(single) + float(b)) / 2 for b in beside)]
    doubles = [np.nextafter(c, way) for c in centres for way in (-np.inf, c, np.inf)]
    return [float(value) for value in (*doubles, *beside) if value == 0 or abs(value) > 1e-300]


def edge_rows(tree, rows):
    """For each split of a scikit-learn tree, rows that reach it and sit at its threshold."""
    reached = tree.decision_path(rows).tocsc()
    found = []
    for node in np.flatnonzero(np.isfinite(tree.tree_.threshold) & (tree.tree_.feature >= 0)):
        for value in around(tree.tree_.threshold[node]):
            found.append(rows[reached[:, node].indices[0]].copy())
            found[-1][tree.tree_.feature[node]] = value
    return np.array(found).reshape(-1, rows.shape[1])


def with_holes(rows, share=0.15, seed=0):
    return np.where(np.random.default_rng(seed).random(rows.shape) < share, np.nan, rows)
