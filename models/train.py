"""Trains the example models again: python models/train.py"""

from pathlib import Path

import skops.io
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

EXAMPLES = {
    "iris": (load_iris, DecisionTreeClassifier(max_depth=3, random_state=0)),
    "breast_cancer": (load_breast_cancer, DecisionTreeClassifier(random_state=0)),
    "iris_forest": (load_iris, RandomForestClassifier(5, max_depth=2, random_state=0)),
}

if __name__ == "__main__":
    for name, (load, estimator) in EXAMPLES.items():
        data = load(as_frame=True)
        estimator.fit(data.data, data.target_names[data.target])
        skops.io.dump(estimator, Path(__file__).with_name(f"{name}.skops"), compression=8)
