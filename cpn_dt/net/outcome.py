"""What a module does with one input: which transitions are enabled, and why."""

from typing import NamedTuple

from cpn_dt.model.guards import Point, blockers, leaves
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
    winners = index(module).holding(point)
    if len(winners) > 1:
        winners = module.winners(winners)
    missing = _mattered(module, point, winners) if None in point.values() else set()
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


def falls_back(module: Module, point: Point) -> bool:
    """Whether the status is `fallback`, without working out every feature that mattered."""
    space = index(module)
    if space.holding(point):
        return False
    return not module.has_else or any(
        blockers(space.pruned[r], point) for r in space.possible(point)
    )
