"""What happens when features are missing."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from cpn_dt.analysis.checks import uncovered, unreachable
from cpn_dt.model.ensemble import modules_of
from cpn_dt.model.findings import plain
from cpn_dt.model.guards import TRUE, Guard, Or, Point, leaves, rewrite
from cpn_dt.model.module import Model, Module, per_model
from cpn_dt.net.outcome import falls_back
from cpn_dt.space.axes import TOP
from cpn_dt.space.bitsets import bitset, lowest, members
from cpn_dt.space.partition import index
from cpn_dt.space.search import example
from cpn_dt.space.solver import Solver, point_in
from cpn_dt.work import checkpoint

_PROBES = 4


@dataclass(frozen=True)
class Absence:
    """The effect of one feature's absence while all the others are present."""

    feature: str
    fallback: Literal["always", "sometimes", "never"]
    routed: bool
    """Whether some rule has a route for it, or tests `is missing`."""
    example: dict[str, Any] | None = None
    """An input that falls back, where only some do."""
    module: str | None = None
    """The module that falls back on the example."""

    def to_dict(self) -> dict[str, Any]:
        names = ("feature", "fallback", "routed", "example")
        return {name: plain(getattr(self, name)) for name in names}


def absences(model: Model) -> list[Absence]:
    modules = modules_of(model)
    names = [feature.name for feature in model.used]
    found, anywhere = [], point_in(model.used, {})
    for name in names:
        checkpoint()
        testers = [m for m in modules if name in index(m).positions]
        routed = any(index(m).routed[index(m).positions[name]] for m in testers)
        if any(_absent(module).forces(frozenset([name])) for module in testers):
            found.append(Absence(name, "always", routed))
            continue
        tried = ((module, _absent(module).falling_back(name)) for module in testers)
        module, point = next(((m, p) for m, p in tried if p is not None), (None, None))
        if module is None or point is None:
            found.append(Absence(name, "never", routed))
        elif len(testers) > 1 and _always_between_them(model, testers, name):
            found.append(Absence(name, "always", routed))
        else:
            values = model.values(anywhere | dict(point))
            found.append(Absence(name, "sometimes", routed, values, module.name))
    return found


def joint_absences(module: Module, size: int) -> list[tuple[str, ...]]:
    """The smallest sets of 2 to `size` features whose joint absence always forces a fallback."""
    absent = _absent(module)
    forcing: set[frozenset[str]] = set()
    level = {frozenset[str]()}
    for count in range(size + 1):
        larger = set()
        for names in level:
            checkpoint()
            if any(smaller < names for smaller in forcing):
                continue
            if names and absent.forces(names):
                forcing.add(names)
            elif count < size:
                larger |= {names | {name} for name in absent.extensions(names) - names}
        level = larger
    order = index(module).positions
    joint = [tuple(sorted(names, key=order.__getitem__)) for names in forcing if len(names) > 1]
    return sorted(joint, key=lambda names: (len(names), [order[name] for name in names]))


class _Absent:
    """Questions about one module, with some features absent and the rest present."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._space = space = index(module)
        boxes = space.boxes
        # Boxes that need the fewest features come first, which keeps the search narrow.
        needs = np.bincount(boxes.box[~boxes.missing], minlength=len(boxes.owner))
        self._order = np.argsort(needs, kind="stable")
        place = np.argsort(self._order)
        self._all = (1 << len(place)) - 1
        self._vague = bitset(place[~boxes.exact[boxes.owner]])
        self._needing, self._demanding = {}, {}
        for name, sides in zip(space.by_name, boxes.sides_by_axis, strict=True):
            self._needing[name] = bitset(place[boxes.box[sides[~boxes.missing[sides]]]])
            if len(only_missing := sides[boxes.low[sides] == TOP]):
                self._demanding[name] = bitset(place[boxes.box[only_missing]])
        self._covers_all = (
            bool(len(place)) and not np.diff(boxes.starts)[boxes.exact[boxes.owner]].all()
        )
        self._meant: list[Point] = []
        self._probes = _PROBES

    def _guard(self, place: int) -> Guard:
        return self._space.guards[self._space.boxes.owner[self._order[place]]]

    def _survivor(self, names: frozenset[str]) -> int | None:
        """A box whose rule fires on some input that lacks just these features."""
        alive = self._all
        for name in names:
            alive &= ~self._needing[name]
        for name, demanding in self._demanding.items():
            alive &= -1 if name in names else ~demanding
        if sure := alive & ~self._vague:
            return lowest(sure)
        for place in members(alive):
            solver = Solver(self._space.by_name)
            if solver.solve(
                [
                    *solver.literals(self._guard(place)),
                    *_lacking(solver, self._space.by_name, names),
                ]
            ):
                return place
        return None

    def extensions(self, names: frozenset[str]) -> set[str]:
        """Features, one of which any larger set that forces a fallback must have."""
        place = self._survivor(names)
        if place is None:
            return set(self._space.by_name)
        return {test.feature for test in leaves([self._guard(place)])}

    def forces(self, names: frozenset[str]) -> bool:
        if self._survivor(names) is not None:
            return False
        if not self._module.has_else:
            return True
        # Where the present values rule out every rule, `else` is meant and is no fallback.
        if not all(self._falls_back(point, names) for point in self._meant):
            return False
        solver = Solver(self._space.by_name, complete=True)
        for guard in _hopeful(self._module, names):
            solver.forbid(guard)
        if not solver.solve():
            return True
        self._meant.append(solver.point())
        return False

    def _falls_back(self, point: Point, names: frozenset[str]) -> bool:
        return falls_back(self._module, {**point, **dict.fromkeys(names)})

    def falling_back(self, name: str) -> Point | None:
        """An input that lacks just this feature and falls back."""
        space, names = self._space, frozenset([name])
        if self._covers_all or (space.routed[space.positions[name]] and self._total):
            return None
        needing = self._needing[name]
        for _ in range(min(self._probes, needing.bit_count())):
            point = example(space.by_name, self._guard(lowest(needing)))
            needing &= needing - 1
            if point and None not in point.values() and self._falls_back(point, names):
                return {**point, name: None}
        self._probes //= 2  # Where rules overlap much, probing seldom pays.
        if self._gap and self._falls_back(self._gap, names):
            return {**self._gap, name: None}
        solver = uncovered(self._module).solver
        asked = _lacking(solver, self._space.by_name, names)
        if self._module.has_else:
            if not solver.solve(asked):
                return None
            asked.append(solver.literal(Or(tuple(_hopeful(self._module, names)))))
        return solver.point() if solver.solve(asked) else None

    @cached_property
    def _gap(self) -> Point | None:
        region = uncovered(self._module).known
        return None if region is None else point_in(self._space.features, region)

    @cached_property
    def _total(self) -> bool:
        """Whether every leaf of the index lies inside a rule."""
        tree = self._space.tree
        return bool(tree.covered[tree.child == 0].all())


@per_model
def _absent(module: Module) -> _Absent:
    return _Absent(module)


def _hopeful(module: Module, names: frozenset[str]) -> list[Guard]:
    """For each rule, where the features other than `names` do not rule it out."""
    dead = set(unreachable(module))
    return [
        rewrite(guard, lambda test: TRUE if test.feature in names else test)
        for rank, guard in enumerate(index(module).pruned)
        if rank not in dead
    ]


def _lacking(solver: Solver, features: Iterable[str], absent: frozenset[str]) -> list[int]:
    return [solver.absent(name) * (1 if name in absent else -1) for name in features]


def _always_between_them(model: Model, modules: list[Module], name: str) -> bool:
    """Whether some module falls back on every input that lacks just this feature."""
    solver = Solver({feature.name: feature for feature in model.used})
    for literal in _lacking(solver, (feature.name for feature in model.used), frozenset([name])):
        solver.add([literal])
    waiting = list(modules)
    while solver.solve():
        point = solver.point()
        failing = next((m for m in waiting if falls_back(m, point)), None)
        if failing is None:
            return False
        waiting = [module for module in waiting if module is not failing]
        ways = [solver.literal(rule.guard) for rule in failing.rules]
        if failing.has_else:
            ways.append(-solver.literal(Or(tuple(_hopeful(failing, frozenset([name]))))))
        solver.add(ways)
    return True
