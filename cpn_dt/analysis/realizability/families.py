"""The families of systems that the paper builds. Features are f1, f2, ... and take any number."""

from cpn_dt.errors import Error
from cpn_dt.model.features import Feature
from cpn_dt.model.guards import Condition, conjunction
from cpn_dt.model.module import Module, Rule


def binary_tree(t: int) -> Module:
    """R_t: 2^t - 1 features, of which a tree needs only t on any input."""
    paths = [
        [(leaf >> up, leaf >> (up - 1) & 1) for up in range(t, 0, -1)]
        for leaf in range(2**t, 2 ** (t + 1))
    ]
    return _system(f"R_{t}", [(path, number) for number, path in enumerate(paths, 1)])


def pairs(q: int) -> Module:
    """U_q: q rules of two conditions, for which every tree has at least 2^q leaves."""
    return _system(f"U_{q}", [([(2 * i - 1, 0), (2 * i, 0)], 0) for i in range(1, q + 1)])


def blocks(p: int, q: int) -> Module:
    """S_pq: q rules of p conditions, on which the bound of Theorem 1 is reached."""
    rules = [([(p * i + j, 0) for j in range(1, p + 1)], i + 1) for i in range(q)]
    return _system(f"S_{p}_{q}", rules)


def _system(name: str, rules: list[tuple[list[tuple[int, int]], int]]) -> Module:
    equations = sorted({equation for left, _ in rules for equation in left})
    if not equations:
        raise Error(f"{name} is empty; give sizes of 1 or more")
    features = {number: Feature(f"f{number}") for number, _ in equations}
    tests = {(n, v): Condition(f"f{n}", features[n].compare("=", v)) for n, v in equations}
    return Module(
        name=name,
        features=tuple(features.values()),
        rules=tuple(
            Rule(f"r{number}", conjunction(tuple(tests[e] for e in left)), decision)
            for number, (left, decision) in enumerate(rules, 1)
        ),
        policy="first",
        has_else=True,
    )
