"""The colour set VEC, and guards and tokens over it, in CPN ML."""

from collections.abc import Iterator
from typing import Any

from cpn_dt.cpnml.colours import CARRIERS, NUM, WHOLE, Carrier, Colour, carried, carrier_of
from cpn_dt.cpnml.combiners import ml_list
from cpn_dt.cpnml.literals import literal, real
from cpn_dt.model.features import Feature
from cpn_dt.model.guards import And, Condition, Guard, render
from cpn_dt.model.identifiers import identifiers
from cpn_dt.model.shapes import rounder_side, shape

WIDEST_RECORD = 100
"""Declaring a record of 200 fields takes the simulator 5 s, and one of 784 takes 100 s."""

# Never a comma between conditions: checking such a list takes time exponential in its length.
AND, OR = " andalso\n", " orelse\n"
_WORDS = (AND, OR, "true", "false")
_TESTS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


class Vectors:
    """VEC is a record with a field for each feature; for very many, with a list for each type."""

    def __init__(self, features: tuple[Feature, ...]) -> None:
        self._features = {feature.name: feature for feature in features}
        self._carriers = {feature.name: carrier_of(feature) for feature in features}
        self._wide = len(features) > WIDEST_RECORD
        self._groups = {
            carrier: [name for name, own in self._carriers.items() if own is carrier]
            for carrier in CARRIERS
            if carrier in self._carriers.values()
        }
        self.fields = dict(zip(self._features, identifiers("f_", self._features), strict=True))
        self._access = {name: f"#{field} x" for name, field in self.fields.items()}
        if self._wide:
            for carrier, names in self._groups.items():
                for at, name in enumerate(names):
                    self.fields[name] = f"{carrier.stem}s {at}"
                    self._access[name] = f"{carrier.stem}_at (#{carrier.stem}s x, {at})"
        self._known: dict[int, str] = {}
        self._bounds: dict[float, tuple[bool, str]] = {}

    @property
    def bases(self) -> set[str]:
        return {carrier.base for carrier in self._groups}

    def colours(self) -> list[Colour]:
        found = [
            Colour(c.colour, "union", ((c.some, c.base), (c.none, None))) for c in self._groups
        ]
        fields = [(self.fields[name], own.colour) for name, own in self._carriers.items()]
        if self._wide:
            found += [Colour(c.colour + "S", "list", (("", c.colour),)) for c in self._groups]
            fields = [(c.stem + "s", c.colour + "S") for c in self._groups]
        return [*found, Colour("VEC", "record" if fields else "unit", tuple(fields))]

    def helpers(self) -> Iterator[str]:
        """The tests that guards call. Each is false for a missing value."""
        for carrier in self._groups:
            stem, some, none, base = carrier.stem, carrier.some, carrier.none, carrier.base
            # Only a patched compiler has `=` on reals.
            tests = {"is": "v <= t andalso v >= t" if carrier is NUM else "v = t"}
            if carrier in (NUM, WHOLE):
                tests |= {name: f"v {op} t" for op, name in _TESTS.items()}
            for name, body in tests.items():
                present = f"{stem}_{name} ({some} v, t : {base}) = ({body})"
                yield f"fun {present}\n  | {stem}_{name} ({none}, _) = false;"
            yield f"fun {stem}_missing {none} = true\n  | {stem}_missing _ = false;"
            yield f"fun {stem}_in (v, ts) = List.exists (fn t => {stem}_is (v, t)) ts;"
            if self._wide:
                yield (
                    f"fun {stem}_at (vs : {carrier.colour}S, at) =\n"
                    f"  if at < List.length vs then List.nth (vs, at) else {none};"
                )

    def guard(self, guard: Guard, nested: bool = False) -> str:
        """One condition a line. The guard must outlive this object, which knows it by identity."""
        if isinstance(guard, And) and guard.parts and not nested:
            known = self._known
            return AND.join([known.get(id(part)) or self.guard(part, True) for part in guard.parts])
        return (
            self._condition(guard)
            if isinstance(guard, Condition)
            else render(guard, self._condition, _WORDS, nested)
        )

    def _condition(self, test: Condition) -> str:
        name, values = test
        below, edges, missing = values
        if (
            self._features[name].kind == "real"
            and edges
            and not missing
            and len(edges) + below <= 2
        ):
            text = self._interval(self._access[name], below, edges)
        else:
            text = self._any_condition(test)
        self._known[id(test)] = text
        return text

    def _interval(self, value: str, below: bool, edges: tuple[float, ...]) -> str:
        """Nearly every condition of a trained tree, with each bound spelled once."""
        tests = []
        for edge in edges:
            if edge not in self._bounds:
                bound = rounder_side(edge)
                self._bounds[edge] = bound == edge, real(bound)
            at_edge, number = self._bounds[edge]
            op = ("lt" if at_edge else "le") if below else ("ge" if at_edge else "gt")
            tests.append(f"num_{op} ({value}, {number})")
            below = True
        return AND.join(tests)

    def _any_condition(self, test: Condition) -> str:
        feature, carrier = self._features[test.feature], self._carriers[test.feature]
        stem, value = carrier.stem, self._access[feature.name]

        def constant(given: Any) -> str:
            return literal(carried(feature, carrier, given))

        listed, ranges, inverted = shape(feature, test.values)
        options = [
            AND.join(f"{stem}_{_TESTS[op]} ({value}, {constant(bound)})" for op, bound in ends)
            for ends in ranges
        ]
        absent = f"{stem}_missing ({value})"
        among = []
        if len(listed) == 1:
            among = [f"{stem}_is ({value}, {constant(listed[0])})"]
        elif listed:
            among = [f"{stem}_in ({value}, {ml_list([constant(member) for member in listed])})"]
        options += [AND.join(f"not ({part})" for part in (absent, *among))] if inverted else among
        options += [absent] * test.values.missing
        return "(" + OR.join(options) + ")" if len(options) > 1 else "".join(options) or "false"

    def token(self, values: dict[str, Any]) -> str:
        parts = {
            name: self._wrapped(name, own, values[name]) for name, own in self._carriers.items()
        }
        fields = [f"{self.fields[name]} = {part}" for name, part in parts.items()]
        if self._wide:
            groups = self._groups.items()
            fields = [f"{c.stem}s = {ml_list([parts[n] for n in names])}" for c, names in groups]
        return "{" + ", ".join(fields) + "}" if fields else "()"

    def _wrapped(self, name: str, carrier: Carrier, value: Any) -> str:
        if value is None:
            return carrier.none
        return f"{carrier.some} ({literal(carried(self._features[name], carrier, value))})"
