"""The definition of the module s_DT: its worked example, and its induction."""

import pickle
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from snakes import nets

import cpn_dt
from tests.support.loading import MODELS, rules


def net_of(name):
    return cpn_dt.build_net(cpn_dt.load(MODELS / f"{name}.rules"))


@pytest.mark.parametrize(
    ("model", "x", "transition", "decision"),
    [
        ("two_rules", {"x1": 3.0}, "T_rule_1", "A"),
        ("two_rules", {"x1": 8.0}, "T_rule_2", "B"),
        ("three_rules", {"x1": 3.0, "x2": 7.0}, "T_rule_1", "A"),
        ("three_rules", {"x1": 8.0, "x2": 2.0}, "T_rule_2", "B"),
        ("three_rules", {"x1": 8.0, "x2": 6.0}, "T_rule_3", "C"),
    ],
)
def test_verification_steps(model, x, transition, decision):
    net = net_of(model)
    assert net.enabled(x) == [transition]
    assert net.fire(x).decision == decision


@st.composite
def trees(draw):
    """The leaves of a tree as `{feature: (low, high)}`, after each split in turn."""
    stages = [[{"x1": (0.0, 4096.0), "x2": (0.0, 4096.0)}]]
    for _ in range(draw(st.integers(1, 8))):
        leaves = list(stages[-1])
        leaf = leaves.pop(draw(st.integers(0, len(leaves) - 1)))
        name = draw(st.sampled_from(["x1", "x2"]))
        low, high = leaf[name]
        cut = low + (high - low) * draw(st.sampled_from([0.25, 0.5, 0.75]))
        stages.append([*leaves, leaf | {name: (low, cut)}, leaf | {name: (cut, high)}])
    return stages


def audited(leaves):
    lines = [f"feature {name}: real in (0, 4096]" for name in ("x1", "x2")]
    for number, leaf in enumerate(leaves):
        guard = " and ".join(f"{low} < {name} <= {high}" for name, (low, high) in leaf.items())
        lines.append(f"{guard} -> {number}")
    return cpn_dt.audit(rules("\n".join(lines)))


@given(trees())
def test_splitting_a_leaf_keeps_the_verdict(stages):
    assert {audited(leaves).verdict for leaves in stages} == {"deterministic"}


@given(trees(), st.integers(0, 8))
def test_deleting_a_rule_gives_its_region_as_a_gap(stages, pick):
    leaves = list(stages[-1])
    deleted = leaves.pop(pick % len(leaves))
    (gap,) = audited(leaves).findings
    assert gap.kind == "gap"
    assert all(low < gap.witness[name] <= high for name, (low, high) in deleted.items())


@given(trees(), st.integers(0, 8))
def test_widening_a_rule_gives_an_overlap(stages, pick):
    leaves, pick = list(stages[-1]), pick % len(stages[-1])
    leaves[pick] = {name: (low - 1e-9, high + 1e-9) for name, (low, high) in leaves[pick].items()}
    report = audited(leaves)
    assert report.verdict == "violated"
    assert all(f.kind == "conflict" and f"r{pick + 1}" in f.rules for f in report.findings)


def test_a_snakes_user_can_fire_it_and_build_its_state_graph():
    net = net_of("loan")
    assert isinstance(net.snakes, nets.PetriNet)
    net.snakes.place("P_input").add(net.token({"income": 10}))
    net.snakes.place("P_input").add([net.token({})])
    assert net.fire({"income": 5e4, "age": 30, "region": "north"}).decision == "approve"
    graph = nets.StateGraph(net.snakes)
    graph.build()
    assert len(graph) == 4
    graph.goto(3)
    assert sorted(graph.net.place("P_output").tokens) == ["decline", "refer"]
    assert str(net.snakes.transition("T_low").guard).endswith("x['income'] <= 30000.0")


def test_fire_goes_through_the_real_transition():
    net = net_of("two_rules")
    net.snakes.transition("T_rule_1").guard = nets.Expression("False")
    with pytest.raises(ValueError, match="not enabled"):
        net.fire({"x1": 1})


@pytest.mark.parametrize("absent", [None, float("nan"), ""])
def test_only_an_absence_that_matters_is_named(absent):
    net = net_of("three_rules")
    assert net.fire({"x1": 3, "x2": absent}) == cpn_dt.Firing("A", "fired", ("r1",), ())
    assert net.fire({"x1": 8, "x2": absent}) == cpn_dt.Firing(None, "fallback", (), ("x2",))
    assert net.fire({"x1": absent, "x2": 1}).missing == ("x1",)


def test_a_blocked_higher_rule_and_a_route_are_named():
    net = cpn_dt.build_net(rules("policy first\na > 1 -> p\nb > 1 or b is missing -> q\nelse -> r"))
    assert net.fire({"b": 2}) == cpn_dt.Firing("q", "fired", ("r2",), ("a",))
    assert net.fire({"a": 0}) == cpn_dt.Firing("q", "fired", ("r2",), ("b",))
    assert net.fire({"a": 0, "b": 0}) == cpn_dt.Firing("r", "fired", ("else",), ())
    assert net.fire({"b": 0}) == cpn_dt.Firing("r", "fallback", (), ("a",))


def test_a_conflict_has_no_decision():
    firing = net_of("flawed").fire({"weight": 20, "zone": "home"})
    assert firing == cpn_dt.Firing(None, "conflict", ("parcel", "freight"), ())


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"incme": 1}, "did you mean 'income'"),
        ({"income": "1"}, "takes a finite number.*without quotes"),
        ({"income": True}, "takes a finite number"),
        ({"income": float("inf")}, "takes a finite number"),
        ({"income": date(2027, 1, 1)}, "takes a finite number"),
        ({"income": -1}, "outside the domain.*>= 0"),
        ({"age": 30.5}, "whole number"),
        ({"region": "nort"}, "did you mean 'north'"),
        ({"credit check": "yes"}, "true or false"),
        ([1, 2], "sequence of 4 values"),
    ],
)
def test_bad_inputs_are_refused(values, message):
    with pytest.raises(cpn_dt.Error, match=message):
        net_of("loan").fire(values)


def test_a_used_net_pickles():
    net = net_of("two_rules")
    firing = net.fire([1])
    assert pickle.loads(pickle.dumps(net)).fire([1]) == firing
