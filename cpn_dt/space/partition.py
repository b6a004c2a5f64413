"""The index that splitting leaves behind: it serves firing, the audit, the diff and replay."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cpn_dt.model.features import Feature
from cpn_dt.model.guards import Guard, Or, Point, Region, holds, inhabited, region_guard
from cpn_dt.model.module import Module, per_model
from cpn_dt.model.values import EVERYTHING, Key, ValueSet
from cpn_dt.space.axes import Array, Axis
from cpn_dt.space.boxes import Boxes, boxes_of
from cpn_dt.space.split import Tree, split
from cpn_dt.work import bulk

_MANY = 32
"""With more guards than this in a leaf, NumPy tries them faster than Python does."""


@dataclass(frozen=True)
class Partition:
    """A tree of cuts whose leaves list the guards that may hold there."""

    features: Sequence[Feature]
    guards: Sequence[Guard]
    boxes: Boxes
    routed: Array
    """By axis: whether the cuts are exact for "missing" too."""
    tree: Tree

    @cached_property
    def by_name(self) -> dict[str, Feature]:
        return {feature.name: feature for feature in self.features}

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.by_name)}

    @cached_property
    def pruned(self) -> list[Guard]:
        """The guards without the alternatives that nothing satisfies, as the boxes are.

        What an absent feature blocks is judged on these, so that it does not depend on the cuts.
        """
        guards = list(self.guards)
        for number, regions in self.boxes.expanded.items():
            guards[number] = Or(
                tuple(region_guard(r) for r in regions if inhabited(self.by_name, r))
            )
        return guards

    @cached_property
    def owners(self) -> Array:
        """The guard of each entry in `tree.boxes`."""
        return self.boxes.owner[self.tree.boxes]

    @cached_property
    def counts(self) -> Array:
        """By node: how many boxes it lists."""
        return np.diff(self.tree.starts)

    @cached_property
    def solved(self) -> Array:
        """By node: whether it is a leaf on all of which each listed guard holds."""
        vague = np.concatenate(([0], np.cumsum(~self.boxes.exact[self.owners])))
        return self.tree.settled & (np.diff(vague[self.tree.starts]) == 0)

    @cached_property
    def remainders(self) -> Array:
        """The leaves that splitting could not finish."""
        return np.flatnonzero((self.tree.child == 0) & ~self.solved)

    def listed(self, leaf: int) -> list[int]:
        """The guards of a leaf, in order."""
        starts = self.tree.starts
        return list(dict.fromkeys(self.owners[starts[leaf] : starts[leaf + 1]].tolist()))

    @cached_property
    def parents(self) -> Array:
        inner = np.flatnonzero(self.tree.child)
        return np.concatenate(([-1], np.repeat(inner, 2)))

    def upper_values(self, node: int) -> ValueSet:
        """What an inner node sends to its second child."""
        axis = self.boxes.axes[self.tree.axis[node]]
        values = axis.values([(int(self.tree.cut[node]), axis.size + 1)])
        return values.with_missing(bool(self.tree.missing_high[node]))

    def region(self, node: int) -> Region:
        region: Region = {}
        while node:
            parent = int(self.parents[node])
            name = self.features[self.tree.axis[parent]].name
            values = self.upper_values(parent)
            side = ~values if self.tree.child[parent] == node else values
            region[name] = region.get(name, EVERYTHING) & side
            node = parent
        return {f.name: region[f.name] for f in self.features if f.name in region}

    @cached_property
    def _walk(self) -> list[tuple[int, str, Key, bool] | None]:
        """The inner nodes in the form that plain Python walks fastest."""
        tree = self.tree
        inner = np.flatnonzero(tree.child)
        columns = (
            inner,
            tree.child[inner],
            tree.axis[inner],
            tree.cut[inner],
            tree.missing_high[inner],
        )
        nodes: list[tuple[int, str, Key, bool] | None] = [None] * len(tree.child)
        for node, child, at, cut, missing_high in zip(*(c.tolist() for c in columns), strict=True):
            axis = self.boxes.axes[at]
            edge = _Cells(axis, cut) if axis.nominal or cut == 1 else axis.keys[cut - 2]
            nodes[node] = child, axis.feature.name, edge, missing_high
        return nodes

    @cached_property
    def _visited(self) -> dict[int, tuple[list[int], bool]]:
        return {}

    def _leaf(self, leaf: int) -> tuple[list[int], bool]:
        if leaf not in self._visited:
            self._visited[leaf] = self.listed(leaf), bool(self.solved[leaf])
        return self._visited[leaf]

    def holding(self, point: Point) -> list[int]:
        """The guards that hold at `point`, in order."""
        nodes, at, complete = self._walk, 0, None not in point.values()
        while node := nodes[at]:
            child, name, edge, missing_high = node
            key = point[name]
            at = child + (missing_high if key is None else edge <= key)
        listed, solved = self._leaf(at)
        if solved and complete:
            return listed
        if len(listed) > _MANY:
            listed = self._inside(at, point)
            if self.boxes.exact.all():
                return listed
        return [number for number in listed if holds(self.guards[number], point)]

    def _inside(self, leaf: int, point: Point) -> list[int]:
        """The guards of a crowded leaf that have a box around `point`."""
        boxes = self.boxes
        if leaf not in self._crowded:
            group = self.tree.boxes[self.tree.starts[leaf] : self.tree.starts[leaf + 1]]
            sides, places = boxes.sides_of(group)
            columns = (boxes.axis, boxes.low, boxes.high, boxes.missing)
            self._crowded[leaf] = boxes.owner[group], places, *(c[sides] for c in columns)
        owners, places, axis, low, high, missing = self._crowded[leaf]
        cells = np.array([a.cell(point[a.feature.name]) for a in boxes.axes], np.int32)[axis]
        inside = np.ones(len(owners), bool)
        inside[places[np.where(cells, (cells < low) | (cells >= high), ~missing)]] = False
        return list(dict.fromkeys(owners[inside].tolist()))

    @cached_property
    def _crowded(self) -> dict[int, tuple[Array, ...]]:
        return {}

    def possible(self, point: Point) -> list[int]:
        """The guards that may hold at `point` or once its absent features have values."""
        nodes, found, pending = self._walk, set(), [0]
        while pending:
            if node := nodes[at := pending.pop()]:
                child, name, edge, _ = node
                key = point[name]
                pending += (child, child + 1) if key is None else (child + (edge <= key),)
            else:
                found.update(self._leaf(at)[0])
        return sorted(found)


@dataclass(frozen=True)
class _Cells:
    """Stands for an edge on an axis whose cells are not in the order of their keys."""

    axis: Axis
    cut: int

    def __le__(self, key: Key) -> bool:
        return self.cut <= self.axis.cell(key)


def partition(
    features: Sequence[Feature],
    guards: Sequence[Guard],
    *,
    axes: tuple[Axis, ...] | None = None,
    route_all: bool = False,
) -> Partition:
    """Split the space by `guards`. With `route_all`, leaves are exact for every missing value."""
    with bulk():
        boxes = boxes_of(features, guards, axes)
    routed = np.full(len(features), route_all)
    routed[boxes.axis[boxes.missing]] = True
    return Partition(features, guards, boxes, routed, split(boxes, routed))


@per_model
def index(module: Module) -> Partition:
    """The partition by a module's rules, which it numbers by rank."""
    return partition(module.used, [rule.guard for rule in module.by_rank])
