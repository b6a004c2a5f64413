"""Each feature's values, cut into the cells that no guard tells apart."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from cpn_dt.model.features import Feature
from cpn_dt.model.guards import Condition
from cpn_dt.model.kinds import after
from cpn_dt.model.rounding import round_key
from cpn_dt.model.shapes import single_keys
from cpn_dt.model.values import PRESENT, Key, ValueSet, between, union

Run = tuple[int, int]
"""The cells from the first number up to, but without, the second."""


@dataclass(frozen=True)
class Axis:
    """Cell 0 is "missing"; cells 1 to `size` hold the values of the domain."""

    feature: Feature
    keys: list[Key]
    """For each cell from 2 up, its first key. On a nominal axis, its only key."""
    nominal: bool
    """Whether guards only list values. Cell 1 then holds all that are not listed."""

    @property
    def size(self) -> int:
        return len(self.keys) + 1

    @cached_property
    def cell_from(self) -> dict[Key, int]:
        """The cell that starts at each of `keys`."""
        return dict(zip(self.keys, range(2, self.size + 1), strict=True))

    def cell(self, key: Key) -> int:
        if key is None:
            return 0
        passed = bisect_right(self.keys, key)
        if self.nominal and not (passed and self.keys[passed - 1] == key):
            return 1
        return passed + 1

    def runs(self, values: ValueSet) -> list[Run]:
        """The cells of the present values in `values`."""
        keys = self.keys
        spans = [
            (
                2 if low is None else bisect_left(keys, low) + 2,
                len(keys) + 2 if high is None else bisect_left(keys, high) + 2,
            )
            for low, high in values.intervals()
        ]
        merged = [(1, 2)] if self.first in values else []
        for low, high in spans:
            if merged and merged[-1][1] == low:
                merged[-1] = (merged[-1][0], high)
            elif low < high:
                merged.append((low, high))
        return merged

    @cached_property
    def first(self) -> Key:
        """A key of cell 1."""
        return round_key(self.feature, self.values([(1, 2)]))

    def values(self, runs: Iterable[Run]) -> ValueSet:
        return union(self._run_values(low, high) for low, high in runs)

    def mask(self, values: ValueSet) -> NDArray[np.bool_]:
        """By cell: whether it holds present values of `values`."""
        mask = np.zeros(self.size + 1, bool)
        for low, high in self.runs(values):
            mask[low:high] = True
        return mask

    def masked(self, mask: NDArray[np.bool_]) -> ValueSet:
        flips = np.flatnonzero(np.diff(mask[1:], prepend=False, append=False)) + 1
        values = self.values((low, high) for low, high in flips.reshape(-1, 2).tolist())
        inside = values & self.feature.domain
        return inside if self.feature.ordered and len(single_keys(inside) or ()) == 1 else values

    def _run_values(self, low: int, high: int) -> ValueSet:
        keys = self.keys
        if not self.nominal:
            start = keys[low - 2] if low > 1 else None
            return between(start, keys[high - 2] if high <= self.size else None)
        if low > 1:
            return _listed(keys[low - 2 : high - 2])
        return PRESENT - _listed(keys[high - 2 :])


def _listed(keys: Iterable[Key]) -> ValueSet:
    return union(between(key, after(key)) for key in keys)


def axes_of(features: Sequence[Feature], conditions: Iterable[Condition]) -> tuple[Axis, ...]:
    sets: dict[str, list[ValueSet]] = {feature.name: [] for feature in features}
    for name, values in conditions:
        sets[name].append(values)
    return tuple(_axis(feature, sets[feature.name]) for feature in features)


def _axis(feature: Feature, sets: list[ValueSet]) -> Axis:
    domain = feature.domain
    if feature.kind in ("real", "text") and (listed := _only_listed(sets)) is not None:
        if feature.kind == "text":
            listed.update(single_keys(domain) or ())
        keys = sorted(key for key in listed if key in domain)
        # Where the domain has nothing more, its first value stands in for the rest.
        return Axis(feature, keys if domain - _listed(keys) else keys[1:], nominal=True)
    edges = set(chain(domain.edges, *(values.edges for values in sets)))
    if domain == PRESENT:
        return Axis(feature, sorted(edges), nominal=False)
    keys = sorted(edge for edge in edges if edge in domain)
    return Axis(feature, keys if domain.below else keys[1:], nominal=False)


def _only_listed(sets: list[ValueSet]) -> set[Key] | None:
    listed: set[Key] = set()
    for values in sets:
        keys = single_keys(~values if values.below else values)
        if keys is None:
            return None
        listed.update(keys)
    return listed
