"""Folding the rules of a large module into a readable number of boxes."""

import heapq

import numpy as np

from cpn_dt.model.module import Module
from cpn_dt.space.axes import Array
from cpn_dt.space.partition import index


def grouped(module: Module, ranks: list[int], alone: list[int], most: int) -> list[list[int]]:
    """At most `most` groups of ranks, in order. Those in `alone` stay so while there is room."""
    if len(ranks) <= most:
        return [[rank] for rank in ranks]
    wanted = set(ranks)
    singles = [rank for rank in alone if rank in wanted][: most // 2]
    rest = np.setdiff1d(ranks, singles)
    # A group says more when it is not one of dozens, so a folded picture is kept shorter.
    room = (
        most - len(singles) if len(ranks) < 2 * most else max(1, min(most, 16) - len(singles) // 2)
    )
    room = min(room, most - len(singles))
    groups = [rest.tolist()] if module.ranked else _by_region(module, rest, room)
    groups.sort(key=len)
    while len(groups) < room and len(groups[-1]) > 1:
        groups.insert(0, [groups[-1].pop(0)])
    return sorted(groups + [[rank] for rank in singles])


def _by_region(module: Module, ranks: Array, room: int) -> list[list[int]]:
    """Follow the cuts of the index, always into the largest group."""
    space = index(module)
    child = space.tree.child
    home = np.zeros(len(module.rules), np.intp)
    home[space.owners] = np.repeat(np.arange(len(child)), space.counts)
    heap, done = [(-len(ranks), 0, ranks)], list[Array]()
    while heap and len(heap) + len(done) < room:
        _, node, members = heapq.heappop(heap)
        if not child[node] or len(members) == 1:
            done.append(members)
            continue
        above = home[members]
        while (deeper := above > child[node] + 1).any():
            above[deeper] = space.parents[above[deeper]]
        upper = above == child[node] + 1
        for side, part in enumerate((members[~upper], members[upper])):
            if len(part):
                heapq.heappush(heap, (-len(part), int(child[node]) + side, part))
    return [members.tolist() for members in done + [entry[2] for entry in heap]]
