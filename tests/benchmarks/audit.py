"""Audit and diff"""

from pathlib import Path

import numpy as np
import pyruleanalyzer

import cpn_dt
from tests.benchmarks.measure import COMMAND, Row, best, fitted_tree, process
from tests.support import families
from tests.support.loading import rules


def audit_time(text, listed=20, **options):
    """The whole audit of a freshly read model, but for the confirmation of witnesses."""
    return best(
        lambda model: cpn_dt.audit(model, confirm=False, max_findings=listed),
        lambda: [rules(text)],
        **options,
    )


def shuffled_tree(leaves):
    """A trained tree's rules as boxes, in random order."""
    tree = fitted_tree(leaves).tree_
    boxes, pending = [], [(0, {})]
    columns = [
        c.tolist() for c in (tree.children_left, tree.children_right, tree.feature, tree.threshold)
    ]
    while pending:
        node, box = pending.pop()
        left, right, feature, cut = (column[node] for column in columns)
        if left < 0:
            boxes.append(box)
            continue
        low, high = box.get(name := f"x{feature}", (-np.inf, np.inf))
        pending += (left, box | {name: (low, cut)}), (right, box | {name: (cut, high)})
    return [boxes[k] for k in np.random.default_rng(0).permutation(leaves)]


def pairwise(low, high, block=256):
    count = 0
    for start in range(0, low.shape[1], block):
        part = slice(start, start + block)
        met = True
        for lows, highs in zip(low, high, strict=True):
            met &= (lows[part, None] < highs[start:]) & (lows[start:] < highs[part, None])
        count += int(np.triu(met, 1).sum())
    return count


def peer_time(boxes):
    if len(boxes) > 10_000:
        ends = np.array([[box.get(f"x{k}", (-np.inf, np.inf)) for k in range(10)] for box in boxes])
        low, high = np.ascontiguousarray(ends.T)
        return "blocked NumPy pairs (overlaps only)", best(lambda: pairwise(low, high)), 10
    peer = pyruleanalyzer.PyRuleAnalyzer.from_sklearn(fitted_tree(len(boxes))).classifier
    order = np.random.default_rng(0).permutation(len(boxes))
    shuffled = [peer.initial_rules[k] for k in order]
    return "pyruleanalyzer (overlaps only)", best(lambda: peer.find_overlapping_rules(shuffled)), 50


def rows():
    clean = []
    for size in (10_000, 100_000):
        boxes = shuffled_tree(size)
        text = families.text_of(boxes)
        clean.append(audit_time(text, repeats=3))
        yield Row(f"Audit of {size:,} shuffled rules", clean[-1], *peer_time(boxes))
        for spoil in (families.deleted, families.widened):
            seconds = audit_time(families.text_of(spoil(boxes)), repeats=2)
            yield Row(f"... 1% {spoil.__name__}", seconds, "the clean system", clean[-1], 1 / 3)
        Path("big.rules").write_text(text)
        seconds, megabytes = process(COMMAND, "audit", "big.rules")
        yield Row("... `cpn-dt audit`, with reading and confirming", seconds)
        yield Row("... its peak memory", megabytes, "the limit", 1024, 1, "MB")
        other = rules("\n".join(text.splitlines()[::-1]))
        yield Row(
            "... diff against its reverse",
            best(cpn_dt.diff, lambda o=other, t=text: [rules(t), o], repeats=1),
        )
    yield Row("Ten times the rules", clean[1], "20 times the smaller", 20 * clean[0], 1)

    hard = {
        "Pinwheel tiling, 3,125 rules": (families.pinwheels(5), "unique"),
        "5,000 random rules, 4 of 15 features each": (families.random_boxes(5000, 15, 4), "unique"),
        "5,000 random rules, all 15 features each": (families.random_boxes(5000, 15, 15), "unique"),
        "First-match list, 1,000 rules, 3 of 10 features": (
            families.random_boxes(1000, 10, 3),
            "first",
        ),
        "First-match list, 1,000 rules, 4 of 4 features": (
            families.random_boxes(1000, 4, 4),
            "first",
        ),
        "256 rules on 3 of 60 booleans, no gap": (families.random_clauses(seed=0), "unique"),
        "256 rules on 3 of 60 booleans, with gaps": (families.random_clauses(seed=1), "unique"),
    }
    for job, (boxes, policy) in hard.items():
        theirs = best(families.z3_answers, lambda b=boxes, p=policy: [b, p])
        text = families.text_of(boxes, policy)
        yield Row(job, audit_time(text, listed=1), "z3", theirs, 2)
        yield Row(
            "... listing 20 findings of each kind", audit_time(text), "z3, listing none", theirs
        )

    u200 = "".join(f"(f{2 * k - 1} = 0) ∧ (f{2 * k} = 0) → 0\n" for k in range(1, 201))
    other = families.text_of(families.random_boxes(200, 400, 2))
    yield Row(
        "U_200", audit_time(u200), "200 random rules on as many features", audit_time(other), 0.5
    )
