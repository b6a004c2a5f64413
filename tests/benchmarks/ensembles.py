"""Ensembles"""

import multiprocessing
import pickle
from pathlib import Path

import pyruleanalyzer
from sklearn.ensemble import RandomForestClassifier

import cpn_dt
from tests.benchmarks.main_job import NAMES, PEER, our_export, peer_export
from tests.benchmarks.measure import COMMAND, Row, best, dataset, process

PATIENCE = 50


def forest(trees, leaves):
    return RandomForestClassifier(trees, max_leaf_nodes=leaves, random_state=0).fit(*dataset(5000))


def rows():
    small = forest(20, 50)
    Path("files").mkdir(exist_ok=True)
    peer = pyruleanalyzer.PyRuleAnalyzer.from_sklearn(small, NAMES)
    check = multiprocessing.get_context("fork").Process(
        target=lambda: peer.model_check("initial", samples=dataset(1)[0].tolist(), verbose=False)
    )
    theirs = best(lambda: (check.start(), check.join(PATIENCE)), repeats=1)
    assert not check.exitcode
    against = f"{PEER}, one sample" + " (stopped unfinished)" * check.is_alive()
    check.kill()
    ours = best(lambda: cpn_dt.audit(cpn_dt.load(small)))
    yield Row("Proof for all inputs, 20 trees of 50 leaves", ours, against, theirs, 100)
    times = []
    for trees in (50, 500):
        large = forest(trees, 500)
        Path("forest.pkl").write_bytes(pickle.dumps(large))
        times.append(process(COMMAND, "build", "forest.pkl", "--trust-pickle", "-o", "out"))
    yield Row(
        "`cpn-dt build`, 500 trees, 250,000 leaves",
        times[1][0],
        "10 times that for 50 trees",
        10 * times[0][0],
        0.67,
    )
    yield Row("... its peak memory", times[1][1], "the limit", 2048, 1, "MB")
    ours, theirs = (best(job, lambda: [large], repeats=1) for job in (our_export, peer_export))
    yield Row("... fitted forest to `.cpn`", ours, PEER, theirs, 10)
