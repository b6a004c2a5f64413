"""The value-set algebra that every reader, the audit and every writer share."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from operator import and_, or_
from typing import Any, NamedTuple

Key = Any
"""A value's place in its feature's order: a float, an int or a str (see `kinds`)."""


class ValueSet(NamedTuple):
    """A union of half-open intervals of keys, and perhaps "missing".

    Every kind of key has a next one, so `x <= 5` is `x < after(5)`. That gives each set
    exactly one form, and makes every interval between two different edges non-empty.

    >>> 5 in at_least(3) & less_than(6), 6 in at_least(3) & less_than(6)
    (True, False)
    """

    below: bool
    """Whether keys below the first edge are in the set."""
    edges: tuple[Key, ...]
    """The keys, in order, at which membership flips."""
    missing: bool = False

    def __contains__(self, key: Key) -> bool:
        if key is None:
            return self.missing
        return self.below != bisect_right(self.edges, key) & 1

    def __and__(self, other: ValueSet) -> ValueSet:
        if not other.edges:
            missing = self.missing and other.missing
            return (
                ValueSet(self.below, self.edges, missing)
                if other.below
                else ValueSet(False, (), missing)
            )
        if len(other.edges) != 1:
            return _merge(self, other, and_)
        # One bound at a time is how every tree is read, so it has a short way.
        below, edges, missing = self
        missing = missing and other.missing
        if other.below:
            kept = bisect_left(edges, other.edges[0])
            edges = edges[:kept] + other.edges if below != kept & 1 else edges[:kept]
            return ValueSet(below, edges, missing)
        cut = bisect_right(edges, other.edges[0])
        edges = other.edges + edges[cut:] if below != cut & 1 else edges[cut:]
        return ValueSet(False, edges, missing)

    def __or__(self, other: ValueSet) -> ValueSet:
        return _merge(self, other, or_)

    def __sub__(self, other: ValueSet) -> ValueSet:
        return self & ~other

    def __invert__(self) -> ValueSet:
        return ValueSet(not self.below, self.edges, not self.missing)

    def __bool__(self) -> bool:
        return self.below or self.missing or bool(self.edges)

    def with_missing(self, missing: bool) -> ValueSet:
        return ValueSet(self.below, self.edges, missing)

    @property
    def has_values(self) -> bool:
        return self.below or bool(self.edges)

    def intervals(self) -> list[tuple[Key, Key]]:
        """Each `(low, high)` with `low <= key < high`; None where there is no bound."""
        ends = (None, *self.edges, None) if self.below else (*self.edges, None)
        return list(zip(ends[::2], ends[1::2], strict=False))


NOTHING = ValueSet(False, ())
PRESENT = ValueSet(True, ())
MISSING = ValueSet(False, (), True)
EVERYTHING = ValueSet(True, (), True)


def at_least(key: Key) -> ValueSet:
    return ValueSet(False, (key,))


def less_than(key: Key) -> ValueSet:
    return ValueSet(True, (key,))


def between(low: Key, high: Key) -> ValueSet:
    """Keys with `low <= key < high`; None for no bound."""
    if low is None:
        return PRESENT if high is None else less_than(high)
    if high is None:
        return at_least(low)
    return ValueSet(False, (low, high)) if low < high else NOTHING


def union(sets: Iterable[ValueSet]) -> ValueSet:
    """The union of many sets in one sweep."""
    depth, missing = 0, False
    change: dict[Key, int] = {}
    for values in sets:
        depth += values.below
        missing |= values.missing
        step = -1 if values.below else 1
        for edge in values.edges:
            change[edge] = change.get(edge, 0) + step
            step = -step
    below, edges = depth > 0, []
    for edge in sorted(change):
        if (depth > 0) != (depth + change[edge] > 0):
            edges.append(edge)
        depth += change[edge]
    return ValueSet(below, tuple(edges), missing)


def _merge(a: ValueSet, b: ValueSet, keep: Callable[[bool, bool], bool]) -> ValueSet:
    below = inside = keep(a.below, b.below)
    edges = []
    for edge in sorted({*a.edges, *b.edges}):
        if keep(edge in a, edge in b) != inside:
            edges.append(edge)
            inside = not inside
    return ValueSet(below, tuple(edges), keep(a.missing, b.missing))
