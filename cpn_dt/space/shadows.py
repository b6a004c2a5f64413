"""Which guards never hold without an earlier one, on any input, complete or not."""

from collections.abc import Iterator

import numpy as np

from cpn_dt.space.bitsets import bitset, members
from cpn_dt.space.boxes import TOP
from cpn_dt.space.partition import Partition
from cpn_dt.space.search import cover
from cpn_dt.work import checkpoint

_STEPS = 200
"""Box subtraction settles nearly every guard in a few steps. Past these, the solver does."""

Side = tuple[int, int, bool]
Box = dict[int, Side]
_FREE: Side = (1, TOP, True)


def shadowed(space: Partition, earlier: dict[int, int]) -> dict[int, list[int]]:
    """For each shadowed guard, earlier ones that together cover it."""
    leads = space.tree.starts[:-1][space.solved & (space.counts > 0)]
    doubtful = sorted(earlier.keys() - set(space.owners[leads].tolist()))
    if not doubtful:
        return {}
    finder = _Finder(space)
    hidden: dict[int, list[int]] = {}
    spent = 0  # Whatever a shadowed guard covers, earlier ones cover too.
    for guard in doubtful:
        checkpoint()
        if (rivals := finder.cover(guard, earlier[guard] & ~spent)) is not None:
            hidden[guard] = rivals
            spent |= 1 << guard
    return hidden


def smallest_cover(space: Partition, guard: int, rivals: list[int]) -> list[int]:
    """Of rivals that cover the guard, some that do and of which none can be left out."""
    others = [space.guards[rival] for rival in rivals]
    places = cover(space.by_name, space.guards[guard], others, minimal=True)
    assert places is not None, "the solver must agree with box subtraction"
    return [rivals[place] for place in places]


class _Finder:
    def __init__(self, space: Partition) -> None:
        self._space = space
        boxes = space.boxes
        self._firsts = np.searchsorted(boxes.owner, np.arange(len(space.guards) + 1))
        self._known: dict[int, list[Box]] = {}
        self._vague = bitset(np.flatnonzero(~boxes.exact))
        self._needing = {}
        for axis, sides in enumerate(boxes.sides_by_axis):
            if not space.routed[axis]:
                testing = np.bincount(boxes.owner[boxes.box[sides]], None, len(space.guards))
                self._needing[axis] = bitset(np.flatnonzero(testing == np.diff(self._firsts)))

    def _boxes(self, guard: int) -> list[Box]:
        if guard not in self._known:
            boxes = self._space.boxes
            self._known[guard] = []
            for box in range(self._firsts[guard], self._firsts[guard + 1]):
                part = slice(boxes.starts[box], boxes.starts[box + 1])
                ends = (column[part].tolist() for column in (boxes.low, boxes.high, boxes.missing))
                sides = zip(boxes.axis[part].tolist(), zip(*ends, strict=True), strict=True)
                self._known[guard].append(dict(sides))
        return self._known[guard]

    def cover(self, guard: int, rivals: int) -> list[int] | None:
        if not (rivals | 1 << guard) & self._vague:
            try:
                return self._subtract(guard, rivals)
            except _TooLong:
                pass
        numbers = members(rivals)
        others = [self._space.guards[number] for number in numbers]
        places = cover(self._space.by_name, self._space.guards[guard], others, minimal=False)
        return None if places is None else [numbers[place] for place in places]

    def _subtract(self, guard: int, rivals: int) -> list[int] | None:
        used, steps = set(), 0
        for box in self._boxes(guard):
            # A feature that the box does not test may be absent, which stops all that need it.
            left = rivals
            for axis, needing in self._needing.items():
                if axis not in box:
                    left &= ~needing
            others = [(rival, other) for rival in members(left) for other in self._boxes(rival)]
            pending = [(box, 0)]
            while pending:
                piece, start = pending.pop()
                at = next(
                    (i for i in range(start, len(others)) if _meets(piece, others[i][1])), None
                )
                if at is None:
                    return None
                if (steps := steps + 1) > _STEPS:
                    raise _TooLong
                used.add(others[at][0])
                pending += [(rest, at + 1) for rest in self._without(piece, others[at][1])]
        return sorted(used)

    def _without(self, piece: Box, other: Box) -> Iterator[Box]:
        for axis, (start, end, takes_missing) in other.items():
            low, high, missing = piece.get(axis, _FREE)
            if missing and not takes_missing:
                yield piece | {axis: (TOP, 1, True)}
            if low < min(start, high):
                yield piece | {axis: (low, min(start, high), False)}
            if start < end and max(end, low) < high:
                yield piece | {axis: (max(end, low), high, False)}
            piece = piece | {axis: (max(low, start), min(high, end), missing and takes_missing)}


class _TooLong(Exception):
    pass


def _meets(piece: Box, other: Box) -> bool:
    for axis, (start, end, takes_missing) in other.items():
        low, high, missing = piece.get(axis, _FREE)
        if not (low < end and start < high and low < high) and not (missing and takes_missing):
            return False
    return True
