"""python -m tests.benchmarks [GROUP ...] prints the tables of docs/performance.md."""

import contextlib
import importlib
import sys
import tempfile

from tests.support.loading import ROOT

GROUPS = ("main_job", "audit", "synthesis", "reading", "ensembles", "replay", "pictures")

if __name__ == "__main__":
    sys.path.insert(0, str(ROOT))
    for name in sys.argv[1:] or GROUPS:
        group = importlib.import_module(f"tests.benchmarks.{name}")
        print(f"\n### {group.__doc__}\n")
        print("| Job | cpn_dt | Against | Its figure | Ratio | Target |\n|---|--:|---|--:|--:|--:|")
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for row in group.rows():
                print(row, flush=True)
