"""Reading"""

import random
from html import escape
from pathlib import Path

from SpiffWorkflow.dmn.parser.BpmnDmnParser import BpmnDmnParser

import cpn_dt
from tests.benchmarks.measure import COMMAND, Row, best, process

COLUMNS = 6


def write_tables(count):
    """The same rules in four formats. Each cell is one of some thousands."""
    rng, names = random.Random(0), [f"x{k}" for k in range(COLUMNS)]
    spans = [[sorted(rng.sample(range(60), 2)) for _ in names] for _ in range(count)]
    cells = [[*(f"[{a}..{b}]" for a, b in row), f'"c{k % 7}"'] for k, row in enumerate(spans)]
    tests = ([f"{a} <= {n} <= {b}" for n, (a, b) in zip(names, row, strict=True)] for row in spans)
    Path("t.rules").write_text(
        "".join(f"{' and '.join(t)} -> c{k % 7}\n" for k, t in enumerate(tests))
    )
    Path("t.csv").write_text(
        "".join(",".join(row) + "\n" for row in [[*names, "decision"], *cells])
    )
    tags = ["inputEntry"] * COLUMNS + ["outputEntry"]
    entries = (
        "".join(
            f'<{tag} id="e{k}_{j}"><text>{escape(cell)}</text></{tag}>'
            for j, (tag, cell) in enumerate(zip(tags, row, strict=True))
        )
        for k, row in enumerate(cells)
    )
    head = (
        '<input id="{0}"><inputExpression typeRef="number">'
        "<text>{0}</text></inputExpression></input>"
    )
    Path("t.dmn").write_text(
        '<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" id="d">'
        f'<decision id="t" name="t"><decisionTable id="table">{"".join(map(head.format, names))}'
        '<output id="o" name="decision" typeRef="string"/>'
        + "".join(f'<rule id="r{k}">{row}</rule>\n' for k, row in enumerate(entries))
        + "</decisionTable></decision></definitions>"
    )


def spiff():
    parser = BpmnDmnParser()
    parser.add_dmn_file("t.dmn")
    parser.dmn_parsers["t"].parse()
    assert parser.dmn_parsers["t"].decision.decisionTables[0].rules


def rows():
    times = {}
    for count in (5000, 50_000):
        write_tables(count)
        theirs = best(spiff, repeats=2)
        for name in ("t.dmn", "t.csv", "t.rules"):
            times[name, count] = ours = best(cpn_dt.load, lambda name=name: [name], repeats=3)
            yield Row(f"`{name[1:]}`, {count:,} rules", ours, "SpiffWorkflow, from DMN", theirs, 2)
        if count == 5000:
            cpn_dt.save(cpn_dt.load("t.csv"), "t.cpn")
            yield Row("`.cpn`, 5,000 rules", best(lambda: cpn_dt.load("t.cpn"), repeats=1))
    for name in ("t.dmn", "t.csv", "t.rules"):
        yield Row(
            f"`{name[1:]}`, ten times the rules",
            times[name, 50_000],
            "10 times the smaller",
            10 * times[name, 5000],
            0.67,
        )
    yield Row(
        "`cpn-dt export` of the 50,000-rule DMN table to `.rules`",
        process(COMMAND, "export", "t.dmn", "-o", "u.rules")[0],
    )
