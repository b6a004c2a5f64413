"""The main job"""

import pickle
from pathlib import Path

import pyruleanalyzer
import skops.io

import cpn_dt
from tests.benchmarks.measure import COMMAND, Row, best, dataset, fitted_tree, process, python
from tests.support.loading import MODELS

PEER = "pyruleanalyzer"
NAMES = [f"x{k}" for k in range(10)]


def peer_export(estimator):
    Path("files").mkdir(exist_ok=True)
    pyruleanalyzer.PyRuleAnalyzer.from_sklearn(estimator, NAMES).export_hcpn("peer", "initial")


def our_export(estimator):
    cpn_dt.save(cpn_dt.load(estimator), "ours.cpn")


def export_memory(estimator):
    """What each export adds to the peak of a process that has its imports and the estimator."""
    Path("model.pkl").write_bytes(pickle.dumps(estimator))
    start = "import pickle; model = pickle.load(open('model.pkl', 'rb')); import "
    jobs = (
        ("cpn_dt", "cpn_dt.save(cpn_dt.load(model), 'ours.cpn')"),
        (
            PEER,
            f"{PEER}.PyRuleAnalyzer.from_sklearn(model, {NAMES}).export_hcpn('peer', 'initial')",
        ),
    )
    return [python(f"{start}{name}; {job}")[1] - python(start + name)[1] for name, job in jobs]


def rows():
    for leaves in (1000, 10_000, 100_000):
        tree = fitted_tree(leaves)
        ours, theirs = (best(job, lambda tree=tree: [tree]) for job in (our_export, peer_export))
        yield Row(f"Fitted tree to `.cpn`, {leaves:,} leaves", ours, PEER, theirs, 10)
        ours, theirs = export_memory(tree)
        yield Row("... memory added", max(ours, 1), PEER, theirs, 4, "MB")
        skops.io.dump(tree, "tree.skops")
        yield Row(
            "... `cpn-dt export` of the `.skops` file",
            process(COMMAND, "export", "tree.skops", "-o", "t.cpn")[0],
        )

    net = cpn_dt.build_net(cpn_dt.load(fitted_tree(1000)))
    inputs = [dict(zip(NAMES, row, strict=True)) for row in dataset(5000, seed=1)[0].tolist()]
    ours = best(lambda: [net.fire(values) for values in inputs]) / len(inputs)
    theirs = best(lambda: [net.enabled(values) for values in inputs[:100]]) / 100
    yield Row("`net.fire`, 1,000 rules", ours, "SNAKES `modes()` scan", theirs, 100)

    ours = process(COMMAND, "audit", MODELS / "loan.rules", repeats=5)[0]
    theirs = python("import pyruleanalyzer", repeats=5)[0]
    yield Row("`cpn-dt audit` of a small file", ours, "`import pyruleanalyzer`", theirs, 3)
