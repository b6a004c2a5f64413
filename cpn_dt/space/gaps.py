"""The complete inputs on which no guard holds, as few and wide regions."""

from functools import cached_property

import numpy as np

from cpn_dt.model.guards import Guard, Region, may_hold, region_guard
from cpn_dt.space.partition import Partition
from cpn_dt.space.solver import Solver
from cpn_dt.space.widen import widen


class Gaps:
    def __init__(self, space: Partition) -> None:
        self._space = space
        self.known: Region | None = None
        """The last region that was found."""

    @cached_property
    def solver(self) -> Solver:
        """For the inputs, complete or not, on which no guard holds."""
        solver = Solver(self._space.by_name)
        for guard in self._space.guards:
            solver.forbid(guard)
        return solver

    def regions(self, most: int) -> tuple[list[Region], int]:
        """Up to `most` regions that do not overlap, and how many unmerged pieces are left."""
        space, tree = self._space, self._space.tree
        empty = np.flatnonzero((tree.child == 0) & (space.counts == 0) & tree.complete).tolist()
        unsure = space.remainders[(tree.complete & ~tree.covered)[space.remainders]].tolist()
        everything = np.ones(len(space.guards), bool)
        regions: list[Region] = []
        found: list[Guard] = []
        for place, leaf in enumerate(empty + unsure):
            solver = self._solver_at(leaf, found)
            asked = [searching := solver.variable(), *(-solver.absent(n) for n in space.by_name)]
            while solver.solve(asked):
                if len(regions) >= most:
                    return regions, 1 + len(empty[place + 1 :])
                self.known = widen(space, solver.cell(), everything, found)
                regions.append(self.known)
                found.append(region_guard(regions[-1]))
                solver.add([-searching, *(-literal for literal in solver.literals(found[-1]))])
        return regions, 0

    def _solver_at(self, leaf: int, found: list[Guard]) -> Solver:
        if leaf == 0:  # Nothing could be cut, so this is the solver that others will need too.
            return self.solver
        solver = leaf_solver(self._space, leaf, found, complete=True)
        for number in self._space.listed(leaf):
            solver.forbid(self._space.guards[number])
        return solver


def leaf_solver(space: Partition, leaf: int, found: list[Guard], *, complete: bool) -> Solver:
    """A solver for the inputs of a leaf that lie in none of the regions `found` so far."""
    region = space.region(leaf)
    solver = Solver(space.by_name, complete=complete)
    solver.require(region_guard(region))
    for guard in found:
        if may_hold(guard, region):
            solver.forbid(guard)
    return solver
