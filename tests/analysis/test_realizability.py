import itertools
import random
from functools import cache

import pytest

import cpn_dt
from cpn_dt import families
from cpn_dt.analysis.realizability import bounds as bounds_module
from tests.support.loading import MODELS, rules
from tests.support.systems import random_system

WEIGHTED = cpn_dt.load(MODELS / "rule_system.rules")


def measures(model):
    found = cpn_dt.bounds(model)
    return list(vars(found).values())[:6]


@pytest.mark.parametrize(
    ("model", "values"),
    [
        (families.binary_tree(3), [3, 3, 3, 3, 3, 6]),
        (families.blocks(2, 3), [3, 3, 2, 3, 6, 6]),
        (WEIGHTED, [4, 13, 10, 13, 15, 15]),
    ],
)
def test_the_worked_values(model, values):
    assert measures(model) == [(value, value) for value in values]


@pytest.mark.parametrize(
    ("values", "cost"),
    [((0, 1, 0, 0, 0), 4), ((1, 0, 1, 0, 0), 11), ((2, 2, 0, 0, 0), 4), ((1, 1, 1, 1, 2), 15)],
)
def test_what_algorithm_1_pays(values, cost):
    assert cpn_dt.realize(WEIGHTED, values).cost == cost


@pytest.mark.parametrize(
    "model", [families.binary_tree(3), families.pairs(3), families.blocks(2, 3)]
)
def test_the_example_files_are_the_families(model):
    assert cpn_dt.load(MODELS / f"{model.name}.rules").rules == model.rules


@pytest.mark.parametrize(("p", "q"), list(itertools.product([1, 2, 3], repeat=2)))
def test_proposition_1(p, q):
    found = cpn_dt.bounds(families.blocks(p, q))
    assert (found.h1_weighted.low, found.h0.low, found.deterministic.low) == (p, q, p * q)
    assert found.theorem1 == p * q


class Paper:
    """A random (n, 2)-system, and the paper's definitions taken literally."""

    def __init__(self, seed):
        rng = random.Random(seed)
        self.n = 4
        self.weights = [rng.randint(1, 5) for _ in range(self.n)]
        self.given = [
            {(f, rng.randrange(2)) for f in rng.sample(range(self.n), rng.randint(1, 3))}
            for _ in range(rng.randint(1, 6))
        ]
        self.rules = [rule for rule in self.given if not any(other < rule for other in self.given)]
        self.tuples = list(itertools.product(range(3), repeat=self.n))
        lines = [f"feature f{f + 1}: integer, cost {w}" for f, w in enumerate(self.weights)]
        lines += [" ∧ ".join(f"(f{f + 1} = {v})" for f, v in rule) + " → 1" for rule in self.given]
        self.model = rules("\n".join(lines))

    def dec(self, values):
        return any(rule <= set(enumerate(values)) for rule in self.rules)

    def weight(self, features):
        return sum(self.weights[f] for f in features)

    def certificates(self, values):
        subsets = (s for k in range(self.n + 1) for s in itertools.combinations(range(self.n), k))
        agreeing = lambda s: (t for t in self.tuples if all(t[f] == values[f] for f in s))  # noqa: E731
        return [s for s in subsets if all(self.dec(t) == self.dec(values) for t in agreeing(s))]

    def deterministic(self):
        @cache
        def depth(tuples):
            if len(set(map(self.dec, tuples))) == 1:
                return 0
            unknown = [f for f in range(self.n) if len({t[f] for t in tuples}) > 1]
            sides = {f: [tuple(t for t in tuples if t[f] == v) for v in range(3)] for f in unknown}
            return min(self.weights[f] + max(map(depth, sides[f])) for f in unknown)

        return depth(tuple(self.tuples))

    def algorithm_1(self, values):
        pending, asked = list(self.rules), []
        while pending and all(pending):
            learned = {(f, values[f]) for f, _ in pending[0]}
            asked += sorted(f for f, _ in learned)
            pending = [
                q - learned
                for q in pending
                if all((f, v) in learned or f not in asked for f, v in q)
            ]
        return asked


@pytest.mark.parametrize("seed", range(25))
def test_the_lemmas_and_the_theorem(seed, monkeypatch):
    paper = Paper(seed)
    lightest, fewest, paid = {False: [0], True: [0]}, [0], []
    for values in paper.tuples:
        asked = []
        found = cpn_dt.realize(
            paper.model, lambda n, v=values, a=asked: a.append(n) or v[int(n[1:]) - 1]
        )
        assert asked == list(found.queried) == [f"f{f + 1}" for f in paper.algorithm_1(values)]
        assert (
            found.realizable
            == paper.dec(values)
            == cpn_dt.realize(paper.model, values, "greedy").realizable
        )
        assert len(found.removed) == len(paper.given) - len(paper.rules)
        paid.append(found.cost)
        certificates = paper.certificates(values)
        lightest[paper.dec(values)].append(min(map(paper.weight, certificates)))
        fewest += [] if paper.dec(values) else [min(map(len, certificates))]
        assert (
            cpn_dt.certificate(paper.model, values).weight == lightest[paper.dec(values)][-1]
        )  # Lemma 1
    h0, h0w, h1w = max(fewest), max(lightest[False]), max(lightest[True])
    truth = [h0, h0w, h1w, max(h0w, h1w), paper.deterministic(), max(paid)]  # Lemma 2
    assert measures(paper.model) == [(value, value) for value in truth]
    assert h1w == max(paper.weight(f for f, _ in rule) for rule in paper.rules)  # Lemma 3
    found = cpn_dt.bounds(paper.model)
    assert max(paid) <= found.theorem1 == h0 * h1w <= found.corollary3 <= found.corollary2
    monkeypatch.setattr(bounds_module, "MOST_SUBCUBES", 0)
    assert all(
        low <= value <= high
        for (low, high), value in zip(measures(paper.model), truth, strict=True)
    )


@pytest.mark.parametrize("strategy", ["algorithm1", "greedy"])
def test_thresholds_and_every_other_kind_of_condition(strategy):
    for system in map(random_system, range(60)):
        model = rules(system.text)
        for x in system.inputs():
            found = cpn_dt.realize(model, x, strategy)
            assert found.rule in (system.matching(x) or [None])


def test_a_narrower_threshold_rule_is_removed():
    model = rules("x > 7 and y < 1 -> a\nx > 5 -> b\n6 < x < 9 -> c\ny = 3 -> d")
    found = cpn_dt.realize(model, {"x": 8})
    assert (found.removed, found.queried, found.rule) == (("r1", "r3"), ("x",), "r2")


def test_the_tree_is_an_ordinary_model():
    tree = cpn_dt.realizability_tree(WEIGHTED)
    assert cpn_dt.audit(tree).verdict == "deterministic"
    net = cpn_dt.build_net(tree)
    for values in itertools.product(range(3), repeat=5):
        assert net.fire(values).decision == cpn_dt.realize(WEIGHTED, values).realizable
    with pytest.raises(cpn_dt.Error, match="more than 10,000 leaves"):
        cpn_dt.realizability_tree(families.pairs(200))
    assert not cpn_dt.bounds(families.pairs(200)).deterministic.exact
