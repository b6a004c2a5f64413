"""The audit, the net and the diff against brute force, on systems of every type and policy."""

import itertools
import os
from dataclasses import replace

import pytest

import cpn_dt
from cpn_dt.net.structure import structure
from cpn_dt.writers.wording import pasteable
from tests.support.loading import rules
from tests.support.systems import random_system

BATCHES = range(int(os.environ.get("CPN_DT_BATCHES", 4)))


def systems(batch, size=40):
    return [random_system(seed) for seed in range(batch * size, (batch + 1) * size)]


def inside(system, region):
    """A region as a test of inputs, by reading it back as a rule."""
    declarations = [line for line in system.text.splitlines() if line.startswith("feature")]
    net = cpn_dt.build_net(rules("\n".join([*declarations, f"{region} -> yes"])))
    return lambda values: net.fire(values).status == "fired"


def reported(report, *kinds):
    return [finding for finding in report.findings if finding.kind in kinds]


@pytest.mark.parametrize("batch", BATCHES)
def test_findings(batch, strategy):
    for system in systems(batch):
        model = rules(system.text)
        report = cpn_dt.audit(model, max_findings=1000)
        everything, names = system.inputs(), [rule.name for rule in model.rules]

        pairs = {p for x in everything for p in itertools.combinations(system.matching(x), 2)}
        conflicts = {(a, b) for a, b in pairs if system.decision(a) != system.decision(b)}
        expected = {"unique": pairs, "any": conflicts}.get(system.policy, set())
        found = reported(report, "overlap", "conflict")
        assert sorted(f.rules for f in found) == sorted(expected), system.text
        for finding in found:
            assert (finding.kind == "conflict") == (finding.rules in conflicts)
            assert set(finding.rules) <= set(system.matching(system.filled(finding.witness)))

        complete = system.inputs(missing=False)
        uncovered = [x for x in complete if not system.matching(x) and not system.has_else]
        regions = [inside(system, finding.region) for finding in reported(report, "gap")]
        for x in complete:
            assert sum(region(x) for region in regions) == (x in uncovered), system.text
        for finding in reported(report, "gap"):
            assert not system.matching(system.filled(finding.witness))

        reachable = {name for x in everything for name in system.matching(x)}
        winning = {name for x in everything for name in system.enabled(x)}
        dead = {finding.rules[0] for finding in reported(report, "unreachable")}
        assert dead == set(names) - reachable, system.text
        hidden = reported(report, "shadowed")
        assert {f.rules[0] for f in hidden} == (reachable - winning if model.ranked else set())
        for finding in hidden:
            own, *covering = finding.rules
            beside = [set(m) for x in everything if own in (m := system.matching(x))]
            assert all(matching & set(covering) for matching in beside)
            for spare in covering:
                assert not all(matching & (set(covering) - {spare}) for matching in beside)

        assert report.verdict == ("violated" if expected or uncovered else "deterministic")
        assert cpn_dt.audit(model, max_findings=0).verdict == report.verdict


@pytest.mark.parametrize("batch", BATCHES)
def test_pasted_lines_fill_the_gaps_and_add_no_overlap(batch):
    for system in systems(batch):
        model = rules(system.text)
        before = cpn_dt.audit(model, max_findings=1000)
        lines = [pasteable(model, gap) for gap in reported(before, "gap")]
        after = cpn_dt.audit(rules("\n".join([system.text, *lines])), max_findings=1000)
        assert not reported(after, "gap")
        for finding in reported(after, "overlap", "conflict"):
            old = finding.rules in [f.rules for f in before.findings]
            assert old or None in finding.witness.values()


@pytest.mark.parametrize("batch", BATCHES)
def test_net_and_missing_features(batch, strategy):
    for system in systems(batch, 25):
        model = rules(system.text)
        net, report = cpn_dt.build_net(model), cpn_dt.audit(model)
        rule_of = {t.name: t.rule.name for t in structure(model).modules[0].transitions}
        used = [feature.name for feature in model.used]
        statuses = {}
        for x in system.inputs():
            firing, enabled = net.fire(x), system.enabled(x)
            assert [rule_of.get(name) for name in net.enabled(x)] == (enabled or [None])
            assert firing.decision == system.answer(x)
            assert all(x[name] is None for name in firing.missing)
            if enabled:
                assert firing.rules == tuple(enabled)
                assert firing.status == ("conflict" if enabled[1:] else "fired")
            else:
                assert (firing.status == "fired") == (system.has_else and not firing.missing)
            absent = tuple(name for name in used if x[name] is None)
            statuses.setdefault(absent, set()).add(firing.status == "fallback")

        words = {(True,): "always", (False,): "never", (False, True): "sometimes"}
        expected = {name: words[tuple(sorted(statuses[name,]))] for name in used}
        assert {a.feature: a.fallback for a in report.missing} == expected, system.text
        for absence in report.missing:
            if absence.fallback == "sometimes":
                assert [n for n, v in absence.example.items() if v is None] == [absence.feature]
                assert net.fire(absence.example).status == "fallback"
        forcing = [set(names) for names, seen in statuses.items() if names and seen == {True}]
        smallest = [s for s in forcing if len(s) > 1 and not any(t < s for t in forcing)]
        assert sorted(map(sorted, report.jointly_missing)) == sorted(map(sorted, smallest))


@pytest.mark.parametrize("batch", BATCHES)
def test_diff(batch, strategy):
    for seed, old in enumerate(systems(batch, 25)):
        other = random_system(seed + 10_000, old.types)
        new = [
            other,
            replace(old, rules=old.rules[::-1]),
            replace(old, rules=old.rules[1:] + other.rules[:1]),
            replace(old, policy=other.policy, default=other.default, has_else=other.has_else),
        ][seed % 4]
        result = cpn_dt.diff(rules(old.text), rules(new.text), max_differences=1000)
        regions = [inside(old, difference.region) for difference in result.differences]
        for x in old.inputs(missing=False):
            differs = old.outcome(x) != new.outcome(x)
            assert sum(region(x) for region in regions) == differs, (old.text, new.text)
        assert result.equivalent == (not regions)
        for difference in (*result.differences, *result.incomplete):
            x = old.filled(difference.witness)
            assert (difference.old.decision, difference.new.decision) == (
                old.answer(x),
                new.answer(x),
            )
        if result.equivalent:
            told = [
                [(len(s.enabled(x)) > 1, s.answer(x)) for x in old.inputs()] for s in (old, new)
            ]
            assert bool(result.incomplete) == (told[0] != told[1]), (old.text, new.text)


def test_outputs_with_other_names_are_not_compared_by_position():
    old, new = (rules(f"outputs {names}\ntrue -> (1, 2)") for names in ("price, tax", "tax, fee"))
    with pytest.raises(cpn_dt.Error, match="outputs differ"):
        cpn_dt.diff(old, new)
