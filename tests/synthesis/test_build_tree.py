import itertools
import random
from functools import cache

import pytest

import cpn_dt
from cpn_dt.synthesis import sweep
from cpn_dt.synthesis.primes import dash_counts, or_groups
from tests.support import families
from tests.support.loading import MODELS, rules
from tests.support.systems import random_system

FIGURE_6 = cpn_dt.load(MODELS / "alster_figure_6.rules")
FIGURE_23 = ["-001", "0-11", "11-1", "-000", "0-10", "11-0", "101-", "0101", "0100"]


def table(cases, costs=None):
    """Columns such as `1-0`, each with its case."""
    width = len(next(iter(cases)))
    lines = [
        f"feature p{k}: boolean, cost {cost}" for k, cost in enumerate(costs or [1] * width, 1)
    ]
    for column, case in cases.items():
        tests = [f"p{k} = {bit}" for k, bit in enumerate(column, 1) if bit != "-"]
        lines.append(f"{' and '.join(tests) or 'true'} -> {case}")
    return rules("\n".join(lines))


def least(cases, objective="tests", costs=None, root=None):
    """Exhaustive search over a table without dashes. Columns that it lacks are free."""

    @cache
    def best(columns, forced=None):
        if len({cases[column] for column in columns}) <= 1:
            return 0
        options = []
        for k in range(len(columns[0])) if forced is None else [forced]:
            sides = [tuple(c for c in columns if c[k] == bit) for bit in "01"]
            if all(sides):
                price = costs[k] if objective == "weighted-depth" else 1
                options.append(price + (sum if objective == "tests" else max)(map(best, sides)))
        return min(options)

    return best(tuple(cases), root)


def spelled_out(columns):
    choices = (
        (k, itertools.product(*(c.replace("-", "01") for c in column)))
        for k, column in enumerate(columns)
    )
    return {"".join(bits): k for k, filled in choices for bits in filled}


@pytest.fixture(params=["sweep", "search"])
def engine(request, monkeypatch):
    if request.param == "search":
        monkeypatch.setattr(sweep, "MOST_SUBCUBES", 0)


@pytest.mark.parametrize(
    ("method", "scores", "inspected"),
    [
        ("exhaustive", [], 484),
        ("constant-cases", [0, 0, 0, 0], 47),
        ("weight", [7, 7, 7, 6], 22),
        ("squared-weight", [11, 11, 11, 8], 8),
        ("dash-count", [16, 8, 16, 50], None),
    ],
)
def test_figure_6(method, scores, inspected):
    tree = cpn_dt.build_tree(FIGURE_6, method)
    assert (tree.tests, tree.root.test.feature) == (6, "p2")
    assert list(tree.scores.values()) == scores
    assert inspected in (None, tree.inspected)
    assert tree.optimal == (method == "exhaustive")


def test_figure_6_has_two_optimal_trees_and_these_case_counts():
    cases = [{2, 3, 4, 5, 6, 10, 11}, {7, 8, 9}, {0, 1, 12, 13, 14, 15}]
    assert [dash_counts(or_groups(case, set(), 4), 4)[0] for case in cases] == [16, 2, 8]

    def trees(columns, bits):
        if any(columns <= case for case in cases):
            return [(0, None)]
        sides = {
            b: [trees({c for c in columns if c >> b & 1 == v}, bits - {b}) for v in (0, 1)]
            for b in bits
        }
        return [(1 + x[0] + y[0], 4 - b) for b in bits for x, y in itertools.product(*sides[b])]

    assert [tree for tree in trees(set(range(16)), {0, 1, 2, 3}) if tree[0] <= 6] == [(6, 2)] * 2


def test_figure_23_defeats_dash_count(engine):
    model = table({column: k for k, column in enumerate(FIGURE_23)})
    heuristic = cpn_dt.build_tree(model, "dash-count")
    assert (heuristic.root.test.feature, heuristic.tests) == ("p4", 11)
    assert cpn_dt.build_tree(model).tests == 10
    assert [least(spelled_out(FIGURE_23), root=k) for k in range(4)] == [10, 10, 10, 11]


def test_figure_4():
    tree = cpn_dt.build_tree(
        rules("x > 0 and y > 0 -> 1\nx <= 0 and y > 0 -> 2\ny <= 0 -> 3"), "constant-cases"
    )
    assert (tree.tests, tree.root.test.feature, tree.scores) == (2, "y", {"x": 2, "y": 3})
    assert least({"11": 1, "01": 2, "00": 3, "10": 3}, root=0) == 3


@pytest.mark.parametrize("objective", ["tests", "depth", "weighted-depth"])
@pytest.mark.parametrize("dont_care", [False, True])
def test_optimal_equals_exhaustive_search(objective, dont_care, engine):
    for seed in range(25):
        rng = random.Random(seed)
        width = rng.randint(2, 5)
        columns = ["".join(bits) for bits in itertools.product("01", repeat=width)]
        cases = {
            column: rng.choice("aabc") for column in rng.sample(columns, len(columns) * 3 // 4)
        }
        costs = [rng.choice([1, 2, 5, 0.5]) for _ in range(width)]
        model = table(cases, costs)
        tree = cpn_dt.build_tree(model, objective=objective, dont_care=dont_care)
        full = cases if dont_care else dict.fromkeys(columns) | cases
        assert tree.optimal
        assert getattr(tree, objective.replace("-", "_")) == least(full, objective, costs)
        net = cpn_dt.build_net(tree)
        assert {column: net.fire([int(bit) for bit in column]).decision for column in full} == full
        if objective == "tests":
            assert cpn_dt.build_tree(model, "exhaustive", dont_care=dont_care).tests == tree.tests
            assert cpn_dt.build_tree(model, "dash-count", dont_care=dont_care).tests >= tree.tests


@pytest.mark.parametrize("objective", ["tests", "depth", "weighted-depth"])
def test_systems_of_every_type_and_policy(objective, monkeypatch):
    for system in map(random_system, range(80)):
        model = rules(system.text)
        if any(len(system.enabled(x)) > 1 for x in system.inputs()):
            with pytest.raises(cpn_dt.Error, match="both fire"):
                cpn_dt.build_tree(model)
            continue
        tree = cpn_dt.build_tree(model, objective=objective)
        net = cpn_dt.build_net(tree)
        assert all(net.fire(x).decision == system.answer(x) for x in system.inputs(missing=False))
        assert cpn_dt.diff(model, tree).equivalent
        with monkeypatch.context() as patch:
            patch.setattr(sweep, "MOST_SUBCUBES", 0)
            searched = cpn_dt.build_tree(model, objective=objective)
        measure = objective.replace("-", "_")
        assert getattr(searched, measure) == getattr(tree, measure), system.text


def test_past_the_time_limit_the_best_tree_so_far_is_not_called_optimal():
    model = families.model_of(families.random_boxes(25, 6, 2), "first")
    for source in (model, FIGURE_6):
        tree = cpn_dt.build_tree(source, time_limit=0.2 * (source is model))
        assert not tree.optimal
        assert cpn_dt.diff(source, tree).equivalent


def test_refusals():
    with pytest.raises(cpn_dt.Error, match="too large"):
        cpn_dt.build_tree(cpn_dt.families.pairs(200), time_limit=1)
    with pytest.raises(cpn_dt.Error, match="yes/no predicates"):
        cpn_dt.build_tree(cpn_dt.load(MODELS / "R_3.rules"), "weight")
    with pytest.raises(cpn_dt.Error, match="weight = 20, zone = home"):
        cpn_dt.build_tree(cpn_dt.load(MODELS / "flawed.rules"))
