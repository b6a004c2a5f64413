"""Which guards never hold without an earlier one, on any input, complete or not."""

from functools import cached_property
from itertools import accumulate

import numpy as np

from cpn_dt.space.axes import Array
from cpn_dt.space.bitsets import bitset, members
from cpn_dt.space.partition import Partition
from cpn_dt.space.search import cover
from cpn_dt.work import checkpoint

_STEPS = 2000
"""Cutting a box settles nearly every guard in a few steps. Past these, the solver does."""
_MOST_BITS = 4_000_000_000

Piece = dict[int, tuple[int, int]]
"""A range of cells on each of some axes, in which cell 0 is "missing"."""


class Shadows:
    def __init__(self, space: Partition, earlier: dict[int, int]) -> None:
        """`earlier` gives, for each guard, the earlier ones that it overlaps."""
        self._space, self._earlier = space, earlier
        leads = space.tree.starts[:-1][space.solved & (space.counts > 0)]
        self._doubtful = sorted(earlier.keys() - set(space.owners[leads].tolist()))
        self._vague = bitset(np.flatnonzero(~space.boxes.exact))
        self.hidden = [g for g in self._doubtful if self._cover(g, earlier[g]) is not None]

    def smallest_cover(self, guard: int) -> list[int]:
        """Guards that are not hidden, cover this one together, and of which none is spare."""
        rivals = self._cover(guard, self._earlier[guard] & ~bitset(self.hidden)) or []
        found = self._solved(guard, rivals, minimal=True)
        assert found is not None, "the solver must agree with the cutting"
        return found

    def _solved(self, guard: int, rivals: list[int], minimal: bool) -> list[int] | None:
        guards = self._space.guards
        places = cover(
            self._space.by_name, guards[guard], [guards[r] for r in rivals], minimal=minimal
        )
        return None if places is None else [rivals[place] for place in places]

    def _cover(self, guard: int, rivals: int) -> list[int] | None:
        checkpoint()
        if self._cutter and not (rivals | 1 << guard) & self._vague:
            try:
                return self._cutter.cover(guard, rivals)
            except _TooLong:
                pass
        return self._solved(guard, members(rivals), minimal=False)

    @cached_property
    def _cutter(self) -> "_Cutter | None":
        involved = bitset(self._doubtful)
        for guard in self._doubtful:
            involved |= self._earlier[guard]
        boxes = self._space.boxes
        group = np.flatnonzero(np.isin(boxes.owner, members(involved)))
        sides = len(boxes.sides_of(group)[0])
        return _Cutter(self._space, group) if 2 * sides * len(group) < _MOST_BITS else None


class _TooLong(Exception):
    pass


class _Cutter:
    """Covers a box with others by cutting it. Bitsets of boxes have the largest highest."""

    def __init__(self, space: Partition, group: Array) -> None:
        boxes = space.boxes
        sides, places = boxes.sides_of(group)
        ends = np.array([axis.size + 1 for axis in boxes.axes], np.intp)[boxes.axis[sides]]
        low, high = np.minimum(boxes.low[sides], ends), np.minimum(boxes.high[sides], ends)
        volume = np.bincount(places, np.log(np.maximum(high - low, 1) / ends), len(group))
        order = np.argsort(volume, kind="stable")
        self._owners = boxes.owner[group[order]]
        self._all = (1 << len(group)) - 1
        self._sides: list[dict[int, tuple[int, int, bool]]] = [{} for _ in group]
        columns = (np.argsort(order)[places], boxes.axis[sides], low, high, boxes.missing[sides])
        for bit, axis, *side in zip(*(column.tolist() for column in columns), strict=True):
            self._sides[bit][axis] = tuple(side)
        self._routed = {
            at: (0, boxes.axes[at].size + 1) for at in np.flatnonzero(space.routed).tolist()
        }
        self._limits = [self._limits_on(at, axis.size + 1) for at, axis in enumerate(boxes.axes)]
        self._guards = len(space.guards)

    def _limits_on(self, axis: int, end: int) -> tuple[list[int], list[int]]:
        """By cell: the boxes that start by it, and those that reach past it."""
        starting, ending, absent = [0] * (end + 1), [0] * (end + 1), 0
        free = self._all
        for bit, sides in enumerate(self._sides):
            if axis in sides:
                low, high, missing = sides[axis]
                starting[low] |= (box := 1 << bit)
                ending[high - 1] |= box
                absent |= box * missing
                free ^= box
        starting[1] |= free
        ending[end] |= free

        def joined(a: int, b: int) -> int:
            return a | b if b else a  # Shares the integer where nothing changes.

        started, reaching = (
            list(accumulate(starting, joined)),
            list(accumulate(ending[::-1], joined))[::-1],
        )
        started[0] = reaching[0] = absent | free
        return started, reaching

    def cover(self, guard: int, rivals: int) -> list[int] | None:
        flags = np.zeros(self._guards, bool)
        flags[members(rivals)] = True
        live, used = bitset(np.flatnonzero(flags[self._owners])), set[int]()
        for bit in np.flatnonzero(self._owners == guard).tolist():
            piece, left = dict(self._routed), live
            for axis, (low, high, _) in self._sides[bit].items():
                piece[axis] = low, high
            # A feature that the box does not test, and no rule routes, may as well be absent.
            for axis, (started, _) in enumerate(self._limits):
                left &= started[0] if axis not in piece else -1
            pieces = [piece]
            for axis in piece:
                low, high, missing = self._sides[bit].get(axis, (1, piece[axis][1], True))
                options = [(low, high)] * (low < high) + [(0, 1)] * missing
                if len(pieces) * len(options) > _STEPS:
                    raise _TooLong
                pieces = [p | {axis: option} for p in pieces for option in options]
            if not self._cut(pieces, left, used):
                return None
        return sorted({int(self._owners[bit]) for bit in used})

    def _cut(self, pieces: list[Piece], live: int, used: set[int]) -> bool:
        limits = self._limits
        for _ in range(_STEPS):
            if not pieces:
                return True
            piece = pieces.pop()
            around = central = live
            for axis, (low, high) in piece.items():
                started, reaching = limits[axis]
                middle = (low + high) >> 1
                around &= started[low] & reaching[high - 1]
                central &= started[middle] & reaching[middle]
            if not central:
                return False
            used.add(bit := (around or central).bit_length() - 1)
            for axis, (start, end, _) in () if around else self._sides[bit].items():
                low, high = piece.get(axis, (0, 1))
                if 0 < low < start:
                    pieces.append(piece | {axis: (low, start)})
                    piece[axis] = start, high
                if low and end < high:
                    pieces.append(piece | {axis: (end, high)})
                    piece[axis] = piece[axis][0], end
        raise _TooLong
