"""Realizability and trees"""

import random

import numpy as np
from pydl85 import DL85Classifier

import cpn_dt
from tests.benchmarks.measure import COMMAND, Row, best, process
from tests.support.loading import rules


def system(count, features, seed=0):
    """Rules of 3 to 5 equations over values 0 and 1, with costs from 1 to 10."""
    rng = random.Random(seed)
    lines = [f"feature f{k}: integer, cost {rng.randint(1, 10)}" for k in range(features)]
    for _ in range(count):
        tested = rng.sample(range(features), rng.randint(3, 5))
        lines.append(" and ".join(f"f{k} = {rng.randrange(2)}" for k in tested) + " -> 1")
    return "\n".join(lines)


def mean_costs(count, features, values):
    rng, paid = random.Random(1), {"greedy": [], "algorithm1": []}
    for seed in range(10):
        model = rules(system(count, features, seed))
        for _ in range(20):
            given = [rng.randrange(values) for _ in range(features)]
            for strategy, costs in paid.items():
                costs.append(cpn_dt.realize(model, given, strategy).cost)
    return [np.mean(costs) for costs in paid.values()]


def full_table(predicates):
    x = (np.arange(2**predicates)[:, None] >> np.arange(predicates)) & 1
    y = np.random.default_rng(0).integers(0, 2, len(x))
    guards = (" and ".join(f"p{k} = {bit == 1}" for k, bit in enumerate(row)) for row in x)
    return x, y, "".join(f"{guard} -> {case}\n" for guard, case in zip(guards, y, strict=True))


def rows():
    times = []
    for count in (10_000, 100_000):
        text, features = system(count, count // 10), count // 10
        # No rule holds for these values, so that every rule is looked at.
        times.append(
            best(cpn_dt.realize, lambda t=text, n=features: [rules(t), [2] * n], repeats=3)
        )
    yield Row(
        "Algorithm 1 with the reduction, 100,000 rules",
        times[1],
        "10 times that for 10,000",
        10 * times[0],
        0.5,
    )
    for count, features, values in ((50, 50, 2), (200, 50, 3), (500, 100, 3), (1000, 200, 3)):
        greedy, plain = mean_costs(count, features, values)
        yield Row(
            f"`greedy`, {count:,} rules on {features} features of {values} values",
            greedy,
            "Algorithm 1",
            plain,
            2,
            "cost",
        )
    for predicates in (10, 12):
        x, y, text = full_table(predicates)
        ours = best(
            lambda model: cpn_dt.build_tree(model, objective="depth"), lambda t=text: [rules(t)]
        )
        depth = cpn_dt.build_tree(rules(text), objective="depth").depth
        # The least depth is proved by showing that one less leaves an error.
        peer = DL85Classifier(max_depth=depth - 1)
        theirs = best(peer.fit, lambda x=x, y=y: [x, y], repeats=1)
        assert peer.error_ > 0
        yield Row(
            f"Least depth, full table of {predicates} predicates",
            ours,
            "pydl8.5 (the lower bound only)",
            theirs,
            2,
        )
    for predicates, limit in ((14, 10), (16, 60)):
        with open("table.rules", "w") as stream:
            stream.write(full_table(predicates)[2])
        seconds, megabytes = process(COMMAND, "tree", "table.rules", "-o", "tree.rules")
        yield Row(
            f"`cpn-dt tree`, fewest tests, full table of {predicates} predicates",
            seconds,
            "the limit",
            limit,
            1,
        )
    yield Row("... its peak memory", megabytes, "the limit", 4096, 1, "MB")
