"""Guards as Python source. Every name and constant goes through `repr`."""

import datetime
from collections.abc import Iterator
from types import CodeType
from typing import Any

from cpn_dt.model.features import Feature
from cpn_dt.model.guards import Condition, Guard, conjuncts, render
from cpn_dt.model.shapes import shape
from cpn_dt.model.temporal import Months

NAMES = {"datetime": datetime, "Months": Months}
"""What the constants in the source refer to."""


class PythonGuards:
    def __init__(self, features: dict[str, Feature]) -> None:
        self._features = features
        self._known: dict[Condition, str] = {}
        self._code: dict[int, CodeType] = {}

    def source(self, guard: Guard, nested: bool = False) -> str:
        return render(guard, self._condition, (" and ", " or ", "True", "False"), nested)

    def compiled(self, guard: Guard) -> Iterator[CodeType]:
        """The conjuncts of `source(guard)`, each compiled when it is reached, and only once."""
        for part in conjuncts(guard):
            if id(part) not in self._code:
                self._code[id(part)] = compile(self.source(part), "<guard>", "eval")
            yield self._code[id(part)]

    def _condition(self, test: Condition) -> str:
        if test not in self._known:
            self._known[test] = _condition(self._features[test.feature], test)
        return self._known[test]


def _condition(feature: Feature, test: Condition) -> str:
    value = f"x[{feature.name!r}]"
    listed, ranges, inverted = shape(feature, test.values)
    options = [" and ".join(f"{value} {op} {bound!r}" for op, bound in ends) for ends in ranges]
    if listed or inverted:
        options.append(_membership(value, listed, inverted))
    inside = " or ".join(options) or "False"
    if test.values.missing:
        return f"({value} is None or {inside})"
    return f"{value} is not None and " + (f"({inside})" if len(options) > 1 else inside)


def _membership(value: str, listed: list[Any], inverted: bool) -> str:
    if len(listed) == 1:
        return f"{value} {'!=' if inverted else '=='} {listed[0]!r}"
    return f"{value} {'not in' if inverted else 'in'} {tuple(listed)!r}"
