"""Cutting all groups of boxes at once, level by level, for as long as that is cheap.

Nothing here knows or trusts where the boxes came from. Whatever cuts are chosen, each
input reaches one leaf, and that leaf lists every box that holds the input.
"""

from dataclasses import dataclass

import numpy as np

from cpn_dt.space.axes import TOP, Array
from cpn_dt.space.boxes import Boxes
from cpn_dt.work import checkpoint

# What a side says of "missing". MOOT where the region has none, or the axis is not routed.
MOOT, ACCEPTS, REJECTS = 0, 1, 2

SMALL_GROUP = 12
COSTLY_CUTS = 5
"""Cuts that copy most of a small group, allowed on one path. Each may double the leaves."""
GROWTH = 8
"""Cutting stops once it has made this many times as many boxes as it began with."""


@dataclass(frozen=True)
class Tree:
    """Node 0 is the root. Cells from `cut` up go to `child + 1`, the others to `child`."""

    child: Array
    """0 for a leaf."""
    axis: Array
    cut: Array
    """A cut at 1 parts "missing" from all values."""
    missing_high: Array
    settled: Array
    """Whether each box listed at this leaf covers all of it."""
    covered: Array
    """Whether some exact box covers all of this leaf."""
    complete: Array
    """Whether the node holds a complete input."""
    starts: Array
    """Node n lists `boxes[starts[n]:starts[n + 1]]`, in order."""
    boxes: Array


@dataclass(frozen=True)
class _Level:
    """The groups of one level, their items (copies of boxes), and the sides that still cut."""

    credit: Array
    complete: Array
    group: Array
    box: Array
    item: Array
    axis: Array
    low: Array
    high: Array
    state: Array


def split(boxes: Boxes, routed: Array) -> Tree:
    """Split the space. On axes that are not `routed`, leaves are exact for present values only."""
    state = np.where(routed[boxes.axis], np.where(boxes.missing, ACCEPTS, REJECTS), MOOT)
    live = (boxes.low > 1) | (boxes.high < TOP) | (state == REJECTS)
    count = len(boxes.owner)
    level = _Level(
        np.array([COSTLY_CUTS]),
        np.array([True]),
        np.zeros(count, np.intp),
        np.arange(count),
        *(c[live] for c in (boxes.box, boxes.axis, boxes.low, boxes.high, state.astype(np.int8))),
    )
    widths = (
        (2 * len(boxes.axes)).bit_length(),
        (max((axis.size for axis in boxes.axes), default=0) + 1).bit_length(),
    )
    exact = boxes.exact[boxes.owner]
    budget = GROWTH * count + 4096
    nodes, listed, first = [], [], 0
    while groups := len(level.credit):
        checkpoint()
        cutting = np.zeros(len(level.box), bool)
        cutting[level.item] = True
        active = np.bincount(level.group[cutting], minlength=groups)
        axis, cut, missing_high, cheap = _best_cuts(level, active, widths)
        copies = np.bincount(level.group, minlength=groups)
        worth = cheap | ((copies <= SMALL_GROUP) & (level.credit > 0))
        opened = worth & (active > 0) & (len(level.box) <= budget)
        child = np.where(opened, first + groups + 2 * np.cumsum(opened) - 2, 0)
        covered = np.zeros(groups, bool)
        covered[level.group[~cutting & exact[level.box]]] = True
        nodes.append((child, axis, cut, missing_high, active == 0, covered, level.complete))
        resting = ~opened[level.group]
        listed.append((first + level.group[resting], level.box[resting]))
        budget -= int(resting.sum())
        level = _descend(level, opened, axis, cut, missing_high, cheap)
        first += groups
    leaf, box = map(np.concatenate, zip(*listed, strict=True))
    order = np.lexsort((box, leaf))
    starts = np.searchsorted(leaf[order], np.arange(first + 1))
    child, axis, cut, high, settled, covered, complete = map(
        np.concatenate, zip(*nodes, strict=True)
    )
    return Tree(child, axis, cut, high, settled, covered, complete, starts, box[order])


def _events(level: _Level, widths: tuple[int, int]) -> Array:
    """Where boxes end and start, as sorted numbers: group, line, position, and 1 for a start.

    Each axis gives two lines: on the even one "missing" lies below all values, on the odd
    one above them.
    """
    line_bits, position_bits = widths
    low, high, state = level.low, level.high, level.state
    base = ((level.group[level.item] << line_bits) + 2 * level.axis) << (position_bits + 1)
    ends, starts = base + 2 * high.astype(np.int64), base + 2 * low.astype(np.int64) + 1
    bounded, raised = high < TOP, low > 1
    if not state.any():
        events = [ends[bounded], starts[raised]]
    else:
        odd, rejects = 1 << (position_bits + 1), state == REJECTS
        last = base + odd - 1
        events = [
            ends[bounded],
            starts[rejects | (raised & (state == MOOT))],
            ends[bounded & rejects] + odd,
            np.where(low == TOP, last, starts)[raised & (state != MOOT)] + odd,
        ]
    return np.sort(np.concatenate(events))


def _best_cuts(level: _Level, active: Array, widths: tuple[int, int]) -> tuple[Array, ...]:
    """For each group: the axis and cell to cut at, where "missing" goes, and if it is cheap."""
    line_bits, position_bits = widths
    choice = np.zeros(len(active), np.int64)
    cheap = np.zeros(len(active), bool)
    top = (1 << position_bits) - 1
    if len(level.item):
        events = _events(level, widths)
        changes = _run_starts(events >> 1)
        places = events[changes] >> 1
        bounds = np.append(changes, len(events))
        started = np.concatenate(([0], np.cumsum(events & 1)))[bounds]
        ended = bounds - started
        lines = _run_starts(places >> position_bits)
        lengths = np.diff(lines, append=len(places))
        only_low = ended[1:] - np.repeat(ended[lines], lengths)
        only_high = np.repeat(started[lines + lengths], lengths) - started[:-1]
        group = places >> (position_bits + line_bits)
        size = active[group]
        below, above = size - only_high, size - only_low
        # The sum of squares favours even cuts, and a cut that does not raise it keeps the
        # tree polynomial. Copies weigh extra, so that a clean cut wins over a near-clean one.
        work = below * below + above * above
        score = work + 6 * size * (below + above - size)
        score[(below == 0) | (above == 0)] = 0  # Take empty space off whole.
        score[places & top == top] = np.iinfo(np.int64).max
        score[(work > size * size) | (4 * (below + above) > 5 * size + 4)] |= 1 << 60
        firsts = _run_starts(group)
        least = np.repeat(np.minimum.reduceat(score, firsts), np.diff(firsts, append=len(group)))
        best = np.flatnonzero(score == least)
        best = best[_run_starts(group[best])]
        choice[group[best]] = places[best]
        cheap[group[best]] = score[best] < 1 << 60
    line = (choice >> position_bits) & ((1 << line_bits) - 1)
    return (line >> 1).astype(np.int32), (choice & top).astype(np.int32), line & 1 == 1, cheap


def _run_starts(values: Array) -> Array:
    changed = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=changed[1:])
    return np.flatnonzero(changed)


def _descend(
    level: _Level, opened: Array, axis: Array, cut: Array, missing_high: Array, cheap: Array
) -> _Level:
    """Send each item of the opened groups to the sides of the cut that it reaches."""
    on_cut = np.flatnonzero(np.where(opened, axis, -1)[level.group][level.item] == level.axis)
    item = level.item[on_cut]
    at, goes_high = cut[level.group[item]], missing_high[level.group[item]]
    low, high, state = level.low[on_cut], level.high[on_cut], level.state[on_cut]
    rank = 2 * np.cumsum(opened) - 2

    halves, offset = [], 0
    for upper in (False, True):
        has_missing = goes_high == upper
        has_values = high > at if upper else low < at
        reaches = opened[level.group]
        reaches[item] = has_values | (has_missing & (state == ACCEPTS))
        new_low = np.where(has_values, np.where(upper & (low <= at), 1, low), TOP)
        new_high = np.where(has_values, np.where(upper | (high < at), high, TOP), 1)
        new_state = np.where(has_missing, state, MOOT)
        cuts_on = ((new_low > 1) | (new_high < TOP) | (new_state == REJECTS)) & (upper | (at > 1))

        keep = reaches[level.item]
        kept_on_cut = keep[on_cut] & cuts_on
        keep[on_cut] = False
        kept, clipped = np.flatnonzero(keep), on_cut[kept_on_cut]
        number = np.cumsum(reaches) - 1 + offset
        offset += int(reaches.sum())
        halves.append(
            (
                [rank[level.group[reaches]] + upper],
                [level.box[reaches]],
                [number[level.item[kept]], number[level.item[clipped]]],
                [level.axis[kept], level.axis[clipped]],
                [level.low[kept], new_low[kept_on_cut]],
                [level.high[kept], new_high[kept_on_cut]],
                [level.state[kept], new_state[kept_on_cut]],
            )
        )
    complete = np.repeat(level.complete[opened], 2)
    complete[::2] &= cut[opened] > 1
    credit = np.repeat((level.credit - ~cheap)[opened], 2)
    return _Level(credit, complete, *(np.concatenate(a + b) for a, b in zip(*halves, strict=True)))
