"""The complete inputs on which no guard holds, as few and wide regions."""

import numpy as np

from cpn_dt.model.guards import Guard, Region, may_hold, region_guard
from cpn_dt.space.partition import Partition
from cpn_dt.space.solver import Solver
from cpn_dt.space.widen import widen


def gaps(space: Partition, most: int) -> tuple[list[Region], int]:
    """Up to `most` regions that do not overlap, and how many unmerged pieces are left."""
    tree = space.tree
    empty = np.flatnonzero((tree.child == 0) & (space.counts == 0) & tree.complete).tolist()
    unsure = space.remainders[(tree.complete & ~tree.covered)[space.remainders]].tolist()
    everything = np.ones(len(space.guards), bool)
    regions: list[Region] = []
    found: list[Guard] = []
    for place, leaf in enumerate(empty + unsure):
        solver = leaf_solver(space, leaf, found, complete=True)
        for number in space.listed(leaf):
            solver.forbid(space.guards[number])
        while solver.solve():
            if len(regions) >= most:
                return regions, 1 + len(empty[place + 1 :])
            regions.append(widen(space, solver.cell(), everything, found))
            found.append(region_guard(regions[-1]))
            solver.forbid(found[-1])
    return regions, 0


def leaf_solver(space: Partition, leaf: int, found: list[Guard], *, complete: bool) -> Solver:
    """A solver for the inputs of a leaf that lie in none of the regions `found` so far."""
    region = space.region(leaf)
    solver = Solver(space.by_name, complete=complete)
    solver.require(region_guard(region))
    for guard in found:
        if may_hold(guard, region):
            solver.forbid(guard)
    return solver
