"""What a module does with one input: which transitions are enabled, and why."""

from typing import NamedTuple

from cpn_dt.model.guards import Point, blockers, holds, leaves
from cpn_dt.model.module import Module
from cpn_dt.space.partition import index

STATUSES = FIRED, FALLBACK, CONFLICT, INVALID = "fired", "fallback", "conflict", "invalid"


class Outcome(NamedTuple):
    status: str
    winners: list[int]
    """The ranks of the enabled rule transitions."""
    missing: set[str]
    """The absent features that mattered."""


def outcome(module: Module, point: Point) -> Outcome:
    space = index(module)
    candidates, sure = space.candidates(point)
    complete = None not in point.values()
    if sure and complete and len(candidates) == 1:
        return Outcome(FIRED, candidates, set())
    winners = module.winners(rank for rank in candidates if holds(space.guards[rank], point))
    missing = set() if complete else _mattered(module, point, winners)
    if winners:
        return Outcome(FIRED if len(winners) == 1 else CONFLICT, winners, missing)
    return Outcome(FIRED if module.has_else and not missing else FALLBACK, winners, missing)


def _mattered(module: Module, point: Point, winners: list[int]) -> set[str]:
    """The absent features that were routed, stopped every rule, or blocked a higher one."""
    space = index(module)
    routes = leaves(space.pruned[rank] for rank in winners)
    names = {test.feature for test in routes if test.values.missing and point[test.feature] is None}
    if module.ranked or not winners:
        for rank in space.possible(point):
            if winners and rank >= winners[0]:
                break
            names |= blockers(space.pruned[rank], point) or set()
    return names
