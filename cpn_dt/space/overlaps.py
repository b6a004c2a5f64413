"""Which guards hold together on some input, complete or not."""

from collections import defaultdict

import numpy as np

from cpn_dt.model.guards import holds
from cpn_dt.space.axes import TOP, Array
from cpn_dt.space.bitsets import bitset, members
from cpn_dt.space.boxes import Boxes, spans
from cpn_dt.space.partition import Partition
from cpn_dt.space.solver import Solver
from cpn_dt.work import checkpoint

_FEW = 48
"""Leaves with no more boxes than this are compared pair by pair, all leaves at once."""


def overlaps(space: Partition) -> dict[int, int]:
    """For each guard that overlaps earlier ones, the bitset of those."""
    earlier: dict[int, int] = defaultdict(int)
    later, former = _pairs_in_small_leaves(space)
    for one, other in zip(later.tolist(), former.tolist(), strict=True):
        earlier[one] |= 1 << other
    for leaf in np.flatnonzero(space.counts > _FEW).tolist():
        group = space.tree.boxes[space.tree.starts[leaf] : space.tree.starts[leaf + 1]]
        owners = space.boxes.owner[group]
        same = bool((owners == np.arange(len(owners))).all())
        for place, (owner, apart) in enumerate(
            zip(owners.tolist(), _sweep(space.boxes, group), strict=True)
        ):
            checkpoint()
            if met := ~apart & ((1 << place) - 1):
                earlier[owner] |= met if same else bitset(owners[members(met)]) & ~(1 << owner)
    if not space.boxes.exact.all():
        _confirm(space, earlier)
    return {guard: earlier[guard] for guard in sorted(earlier) if earlier[guard]}


def _pairs_in_small_leaves(space: Partition) -> tuple[Array, Array]:
    tree, boxes = space.tree, space.boxes
    leaves = np.flatnonzero((space.counts > 1) & (space.counts <= _FEW))
    entries = spans(tree.starts[leaves], space.counts[leaves])
    firsts = np.repeat(tree.starts[leaves], space.counts[leaves])
    later = tree.boxes[np.repeat(entries, entries - firsts)]
    former = tree.boxes[spans(firsts, entries - firsts)]
    later, former = _distinct_pairs(later, former)
    met = np.ones(len(later), bool)
    for start in range(0, len(later), step := 1 << 16):
        checkpoint()
        part = slice(start, start + step)
        met[part] = _meet(boxes, later[part], former[part])
    return _distinct_pairs(boxes.owner[later[met]], boxes.owner[former[met]])


def _distinct_pairs(later: Array, former: Array) -> tuple[Array, Array]:
    codes = np.unique((later.astype(np.int64) << 32 | former)[later != former])
    return codes >> 32, codes & 0xFFFFFFFF


def _meet(boxes: Boxes, one: Array, other: Array) -> Array:
    """Whether each pair of boxes has an input in common."""
    sides, keys = [], []
    for group in (one, other):
        found, pair = boxes.sides_of(group)
        sides.append(found)
        keys.append(pair * len(boxes.axes) + boxes.axis[found])
    shared, mine, theirs = np.intersect1d(keys[0], keys[1], assume_unique=True, return_indices=True)
    a, b = sides[0][mine], sides[1][theirs]
    apart = np.maximum(boxes.low[a], boxes.low[b]) >= np.minimum(boxes.high[a], boxes.high[b])
    met = np.ones(len(one), bool)
    met[shared[apart & ~(boxes.missing[a] & boxes.missing[b])] // len(boxes.axes)] = False
    return met


def _sweep(boxes: Boxes, group: Array) -> list[int]:
    """For each box of a large group, the bitset of earlier ones that it does not meet."""
    sides, places = boxes.sides_of(group)
    apart = [0] * len(group)
    low, high = boxes.low[sides].astype(np.int64), boxes.high[sides].astype(np.int64)
    hollow = low == TOP
    # Going up, a box is apart from all that end before it starts; going down, the reverse.
    for starts, ends in ((low, high), (TOP - high, TOP - low)):
        starts = np.where(hollow, TOP, starts)
        moments = np.concatenate((2 * ends, 2 * starts + 1))
        axes = np.tile(boxes.axis[sides], 2)
        order = np.lexsort((moments, axes))
        columns = (axes, moments & 1, np.tile(places, 2), np.tile(boxes.missing[sides], 2))
        current = ended = ended_strictly = -1
        for axis, starting, place, missing in zip(
            *(c[order].tolist() for c in columns), strict=True
        ):
            if axis != current:
                checkpoint()
                current, ended, ended_strictly = axis, 0, 0
            if starting:
                apart[place] |= (ended_strictly if missing else ended) & ((1 << place) - 1)
            else:
                ended |= (bit := 1 << place)
                ended_strictly |= 0 if missing else bit
    return apart


def _confirm(space: Partition, earlier: dict[int, int]) -> None:
    """Drop the pairs of which only the hulls meet."""
    vague = bitset(np.flatnonzero(~space.boxes.exact))
    solver = Solver(space.by_name)
    literals: dict[int, int] = {}
    for guard, others in earlier.items():
        doubted = members(others if vague >> guard & 1 else others & vague)
        for other in doubted:
            if other not in literals:
                literals[other] = solver.literal(space.guards[other])
        while doubted:
            asked = solver.variable()
            solver.add([-asked, *(literals[other] for other in doubted)])
            found = solver.solve([asked, *solver.literals(space.guards[guard])])
            if found:
                point = solver.point()
                doubted = [other for other in doubted if not holds(space.guards[other], point)]
            solver.add([-asked])
            if not found:
                break
        earlier[guard] = others & ~bitset(doubted)
