"""Pictures and reports"""

import skops.io

import cpn_dt
from tests.benchmarks.measure import COMMAND, Row, best, fitted_tree, process


def rows():
    for leaves in (30, 10_000):
        tree = fitted_tree(leaves)
        for suffix in (".svg", ".html"):
            job = f"`{suffix}`, {leaves:,} rules" + ", with the audit" * (suffix == ".html")
            yield Row(job, best(cpn_dt.save, lambda t=tree, s=suffix: [cpn_dt.load(t), "out" + s]))
        skops.io.dump(tree, "tree.skops")
        yield Row(f"`cpn-dt build`, {leaves:,} rules", process(COMMAND, "build", "tree.skops")[0])
