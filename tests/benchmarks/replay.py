"""Replay"""

import pickle
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import skops.io
import tl2cgen
import treelite
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBClassifier

import cpn_dt
from tests.benchmarks.measure import COMMAND, Row, best, dataset, fitted_tree, process, python

ROWS = 1_000_000


def ours(model, x, threads=1, **options):
    cpn_dt.replay(model, x[:10])
    return best(lambda: cpn_dt.replay(model, x, threads=threads).decisions, **options)


def compared(job, fit, peer, target):
    """Four ways, with a model trained on data like that replayed, and the same decisions."""
    for holes in (0, 0.05):
        estimator = fit(holes)
        model = cpn_dt.load(estimator)
        for dtype in ("float32", "float64"):
            x = dataset(ROWS, seed=1, holes=holes)[0].astype(dtype)
            assert (
                cpn_dt.replay(model, x[:20_000]).decisions == estimator.predict(x[:20_000])
            ).all()
            theirs = best(estimator.predict, lambda x=x: [x])
            yield Row(
                f"{job}, {dtype}" + ", 5% missing" * bool(holes),
                ours(model, x),
                peer,
                theirs,
                target,
            )


def compiled(job, estimator):
    library = Path(f"{len(estimator.estimators_)}-{id(estimator)}.so").resolve()
    tl2cgen.export_lib(
        treelite.sklearn.import_model(estimator), "gcc", library, {"parallel_comp": 4}, nthread=2
    )
    predictor, x = tl2cgen.Predictor(library, nthread=1), dataset(ROWS, seed=1)[0]
    theirs = best(lambda: predictor.predict(tl2cgen.DMatrix(x)).argmax(axis=-1))
    return Row(job, ours(cpn_dt.load(estimator), x), "tl2cgen", theirs, 2)


def forest(holes=0, trees=100, leaves=500):
    estimator = RandomForestClassifier(trees, max_leaf_nodes=leaves, random_state=0)
    return estimator.fit(*dataset(max(10_000, 6 * leaves), holes=holes))


def booster(kind, **settings):
    def fit(holes):
        x, y = dataset(20_000, holes=holes)
        return kind(n_estimators=100, n_jobs=1, **settings).fit(x, y > 0)

    return fit


def command_line(tree):
    names = [f"x{k}" for k in range(10)]
    with pyarrow.csv.CSVWriter("rows.csv", pa.schema(dict.fromkeys(names, "float64"))) as writer:
        for seed in range(10):
            writer.write(pa.table(list(dataset(ROWS, seed=seed)[0].round(4).T), names))
    skops.io.dump(tree, "tree.skops")
    Path("tree.pkl").write_bytes(pickle.dumps(tree))
    seconds, megabytes = process(
        COMMAND, "run", "tree.skops", "--data", "rows.csv", "-o", "ours.csv"
    )
    theirs, _ = python(
        "import pandas, pickle; rows = pandas.read_csv('rows.csv');"
        "rows['decision'] = pickle.load(open('tree.pkl', 'rb')).predict(rows.to_numpy());"
        "rows.to_csv('theirs.csv', index=False)"
    )
    yield Row(
        "`cpn-dt run --data`, 10,000,000 CSV rows", seconds, "pandas and scikit-learn", theirs, 2
    )
    yield Row("... its peak memory", megabytes, "the limit", 1024, 1, "MB")


def rows():
    for leaves in (100, 10_000, 100_000):
        yield from compared(
            f"Tree of {leaves:,} leaves", lambda h, n=leaves: fitted_tree(n, h), "scikit-learn", 4
        )
    yield from compared("Forest of 100 trees", forest, "scikit-learn", 4)
    yield from compared("XGBoost, 100 trees", booster(XGBClassifier), "XGBoost", 2)
    yield from compared("LightGBM, 100 trees", booster(LGBMClassifier, verbose=-1), "LightGBM", 2)
    yield compiled("Tree of 10,000 leaves", forest(trees=1, leaves=10_000))
    yield compiled("Forest of 100 trees", forest())

    tree, x = fitted_tree(1000), dataset(ROWS, seed=1)[0]
    for job, model in (
        ("tree of 1,000 leaves", cpn_dt.load(tree)),
        ("forest", cpn_dt.load(forest())),
    ):
        yield Row(f"Two threads, {job}", ours(model, x, 2), "one thread", ours(model, x), 1.6)
    model = cpn_dt.load(tree)
    for count in (1, 1000):
        few = np.array(x[:count])
        theirs = best(tree.predict, lambda few=few: [few], repeats=50)
        yield Row(
            f"Warm call, {count:,} of the rows",
            ours(model, few, repeats=50),
            "scikit-learn",
            theirs,
            1,
        )
    yield from command_line(tree)
