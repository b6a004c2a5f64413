"""A module that is also known as a binary tree."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cpn_dt.model.guards import Condition
from cpn_dt.model.module import Decision, Module


class Leaf(NamedTuple):
    decision: Decision
    covered: bool = True
    """False where no rule holds, and the net falls back."""


class Branch(NamedTuple):
    test: Condition
    yes: Node
    no: Node


Node = Leaf | Branch


@dataclass(frozen=True, kw_only=True, repr=False)
class Tree(Module):
    """What `build_tree` gives: a module with one rule for each covered leaf."""

    root: Node = field(compare=False)
    tests: int
    depth: int
    weighted_depth: float
    optimal: bool
    """Whether no tree is better, by proof."""
    inspected: int | None = None
    """For Alster's methods: the complete trees formed when every tied predicate is tried."""
    scores: dict[str, float] = field(default_factory=dict, compare=False)
    """For Alster's methods: each predicate's score at the root."""

    def to_dict(self) -> dict[str, Any]:
        names = ("tests", "depth", "optimal", "inspected", "weighted_depth", "scores")
        return {name: getattr(self, name) for name in names}
