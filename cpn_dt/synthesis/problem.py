"""A module as the tree builders see it: classes of values, numbered outcomes, and plans."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cpn_dt.model.module import Module, identity
from cpn_dt.model.tree import Leaf
from cpn_dt.space.axes import Array
from cpn_dt.space.classes import Classes, classes_of, tabulate
from cpn_dt.space.subcubes import FREE

OBJECTIVES = ("tests", "depth", "weighted-depth")


class Split(NamedTuple):
    """A test of whether a feature's class is among `classes`."""

    axis: int
    classes: int
    yes: Plan
    no: Plan


Plan = Split | int
"""A tree whose leaves are outcomes by number."""


@dataclass(frozen=True)
class Problem:
    module: Module
    dont_care: bool
    objective: str

    @cached_property
    def axes(self) -> list[Classes]:
        return classes_of(self.module.used, (rule.guard for rule in self.module.rules))

    @cached_property
    def leaves(self) -> list[Leaf]:
        """By outcome. The first is that of the inputs that no rule covers."""
        module = self.module
        decided = {identity(rule.decision): Leaf(rule.decision) for rule in module.rules}
        if module.has_else:
            decided.pop(identity(module.default), None)
        return [Leaf(module.default, module.has_else), *decided.values()]

    @cached_property
    def outcomes(self) -> list[int]:
        """By the rank of a rule."""
        number = {
            identity(leaf.decision): at for at, leaf in enumerate(self.leaves) if leaf.covered
        }
        return [number[identity(rule.decision)] for rule in self.module.by_rank]

    @property
    def uncovered(self) -> int:
        return FREE if self.dont_care else 0

    def table(self) -> Array:
        guards = (rule.guard for rule in reversed(self.module.by_rank))
        return tabulate(
            self.axes, zip(guards, reversed(self.outcomes), strict=True), self.uncovered
        )

    def price(self, axis: int, first: bool) -> float:
        """What a test adds. A feature's cost is paid by the `first` test of it on a path."""
        return self.axes[axis].feature.cost * first if self.objective == "weighted-depth" else 1
