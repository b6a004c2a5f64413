"""Large rule systems, as lists of `{feature: (low, high)}` boxes, and their z3 encoding."""

import math
import random

import z3

from tests.support.loading import rules

INF = math.inf


def tree_boxes(count, features=10, seed=0):
    """The leaves of a random, uneven tree over the unit cube, shuffled."""
    rng = random.Random(seed)
    leaves = [{}]
    while len(leaves) < count:
        at, name = rng.randrange(len(leaves)), f"x{rng.randrange(features)}"
        box = leaves[at]
        low, high = box.get(name, (-INF, INF))
        start, end = max(low, 0), min(high, 1)
        cut = start + (end - start) * rng.uniform(0.2, 0.8)
        leaves[at] = box | {name: (low, cut)}
        leaves.append(box | {name: (cut, high)})
    rng.shuffle(leaves)
    return leaves


def deleted(boxes, share=0.01):
    return boxes[max(1, int(len(boxes) * share)) :]


def widened(boxes, share=0.01, seed=0):
    """Some rules get one side moved out by up to their own width."""
    rng, boxes = random.Random(seed), list(boxes)
    for at in range(max(1, int(len(boxes) * share))):
        name, (low, high) = rng.choice(list(boxes[at].items()))
        step = min(high - low, 1) * rng.uniform(0.1, 1)
        boxes[at] = boxes[at] | {name: (low - step, high) if high == INF else (low, high + step)}
    return boxes


def pinwheels(depth, seed=0):
    """A tiling of the plane in which no straight cut avoids all the rules."""
    rng, boxes = random.Random(seed), [(-INF, INF, -INF, INF)]

    def thirds(low, high):
        start, end = max(low, 0), min(high, 1)
        return (start + (end - start) * rng.uniform(k, k + 0.2) for k in (0.2, 0.6))

    for _ in range(depth):
        tiles = []
        for left, right, bottom, top in boxes:
            (a, b), (c, d) = thirds(left, right), thirds(bottom, top)
            tiles += [(left, b, bottom, c), (b, right, bottom, d), (a, right, d, top)]
            tiles += [(left, a, c, top), (a, b, c, d)]
        boxes = tiles
    rng.shuffle(boxes)
    return [{"x0": box[:2], "x1": box[2:]} for box in boxes]


def random_boxes(count, features, tests, seed=0):
    rng = random.Random(seed)

    def side():
        low, high = sorted(rng.sample(range(1, 1000), 2))
        return rng.choice([(low, high), (low, high), (-INF, low), (high, INF)])

    return [{f"x{k}": side() for k in rng.sample(range(features), tests)} for _ in range(count)]


def random_clauses(features=60, ratio=4.26, seed=0):
    """Rules on three booleans each: a gap is a solution of a hard 3-SAT problem."""
    rng, count = random.Random(seed), round(features * ratio)
    return [
        {f"b{k}": rng.random() < 0.5 for k in rng.sample(range(features), 3)} for _ in range(count)
    ]


def text_of(boxes, policy="unique"):
    def tests(name, side):
        if isinstance(side, bool):
            return [f"{name} = {side}"]
        return [
            f"{name} {op} {end!r}"
            for op, end in zip((">", "<="), side, strict=True)
            if abs(end) < INF
        ]

    guards = (" and ".join(t for item in box.items() for t in tests(*item)) for box in boxes)
    return f"policy {policy}\n" + "".join(
        f"{guard} -> c{k % 3}\n" for k, guard in enumerate(guards)
    )


def model_of(boxes, policy="unique"):
    return rules(text_of(boxes, policy))


def z3_answers(boxes, policy="unique"):
    """Whether there is a gap and an overlap, the shadowed rules, and each absence's effect."""
    names = {name: side for box in boxes for name, side in box.items()}
    value = {n: z3.Bool(n) if isinstance(side, bool) else z3.Real(n) for n, side in names.items()}
    present = {name: z3.Bool(f"has_{name}") for name in names}

    def tests(name, side):
        if isinstance(side, bool):
            return [present[name], value[name] if side else z3.Not(value[name])]
        low, high = side
        ends = [value[name] > low] if low > -INF else []
        return [present[name], *ends, *([value[name] <= high] if high < INF else [])]

    guards = [z3.And([t for item in box.items() for t in tests(*item)]) for box in boxes]
    uncovered, shadowed = z3.Solver(), []
    for number, guard in enumerate(guards, 1):
        if policy == "first" and uncovered.check(guard) == z3.unsat:
            shadowed.append(f"r{number}")
        uncovered.add(z3.Not(guard))
    overlapping = z3.Solver()
    overlapping.add(z3.AtLeast(*guards, 2) if policy == "unique" else False)
    effects = {}
    for name in names:
        lacking = [z3.Not(has) if other == name else has for other, has in present.items()]
        always = all(name in box for box in boxes)
        effects[name] = (
            "always" if always else "sometimes" if uncovered.check(lacking) == z3.sat else "never"
        )
    gap = uncovered.check(list(present.values())) == z3.sat
    return gap, overlapping.check() == z3.sat, shadowed, effects


def our_answers(report):
    kinds = {finding.kind for finding in report.findings} | set(report.omitted)
    shadowed = [finding.rules[0] for finding in report.findings if finding.kind == "shadowed"]
    effects = {absence.feature: absence.fallback for absence in report.missing}
    return "gap" in kinds, bool(kinds & {"overlap", "conflict"}), shadowed, effects
