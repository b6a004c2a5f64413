"""Two modules laid over each other, and the regions in which their outcomes differ."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from cpn_dt.errors import Error
from cpn_dt.model.features import Feature
from cpn_dt.model.guards import Guard, Region, complement, holds, region_guard
from cpn_dt.model.module import Module, identity, retyped
from cpn_dt.space.gaps import leaf_solver
from cpn_dt.space.partition import partition
from cpn_dt.space.solver import Solver, point_in
from cpn_dt.space.widen import widen
from cpn_dt.work import checkpoint

_TRIES = 64
"""For each leaf, how often to look past differences that complete inputs show as well."""


class Pair:
    """Two modules over one partition. The old one's guards come first in it."""

    def __init__(
        self, old: Module, new: Module, features: dict[str, Feature], *, complete: bool = False
    ) -> None:
        """With `complete`, only complete inputs can be asked about, which is quicker."""
        self._sides = retyped(old, features), _with_outputs(retyped(new, features), old.outputs)
        self._border = len(old.rules)
        guards = [rule.guard for side in self._sides for rule in side.by_rank]
        self._space = partition(list(features.values()), guards, route_all=not complete)

    def _ranks(self, numbers: Iterable[int]) -> tuple[list[int], list[int]]:
        numbers = list(numbers)
        border = self._border
        return [n for n in numbers if n < border], [n - border for n in numbers if n >= border]

    def _differ(self, holding: Iterable[int], complete: bool) -> bool:
        old, new = (
            _outcome(module, module.winners(ranks), complete)
            for module, ranks in zip(self._sides, self._ranks(holding), strict=True)
        )
        return old != new

    def _suspects(self, complete: bool) -> Iterator[int]:
        space = self._space
        owners, starts = space.owners.tolist(), space.tree.starts.tolist()
        verdicts: dict[tuple[int, ...], bool] = {}
        for leaf in np.flatnonzero(space.solved & (space.tree.complete == complete)).tolist():
            holding = tuple(dict.fromkeys(owners[starts[leaf] : starts[leaf + 1]]))
            if holding not in verdicts:
                checkpoint()
                verdicts[holding] = self._differ(holding, complete)
            if verdicts[holding]:
                yield leaf
        yield from space.remainders[space.tree.complete[space.remainders] >= complete].tolist()

    def regions(self, *, complete: bool, covered_only: bool = False) -> Iterator[Region]:
        """Regions on each of which both modules are constant, and differ."""
        space = self._space
        found: list[Guard] = []
        for leaf in self._suspects(complete):
            listed = space.listed(leaf)
            solver = leaf_solver(space, leaf, found, complete=complete)
            literals = {number: solver.literal(space.guards[number]) for number in listed}
            self._require_difference(solver, literals, complete)
            if covered_only:
                solver.add([literals[number] for number in listed if number < self._border])
            tries = 0
            while tries < _TRIES and solver.solve():
                seed = solver.cell() if complete else _least_absent(solver)
                point = point_in(space.features, seed)
                holding = {number for number in listed if holds(space.guards[number], point)}
                if not complete and None not in point.values():
                    tries += 1
                    solver.add([-lit if n in holding else lit for n, lit in literals.items()])
                    continue
                yield (region := self._widen(seed, sorted(holding), found))
                found.append(region_guard(region))
                solver.forbid(found[-1])

    def _require_difference(self, solver: Solver, literals: dict[int, int], complete: bool) -> None:
        old, new = (
            _outcome_literals(solver, module, {r: literals[r + offset] for r in ranks}, complete)
            for module, ranks, offset in zip(
                self._sides, self._ranks(literals), (0, self._border), strict=True
            )
        )
        for outcome in old.keys() & new.keys():
            solver.add([-old[outcome], -new[outcome]])

    def _widen(self, seed: Region, holding: list[int], found: list[Guard]) -> Region:
        """Stay inside the rules that win, and clear of those that would change the outcome."""
        obstacles = np.ones(len(self._space.guards), bool)
        outside = []
        for module, ranks, offset in zip(
            self._sides, self._ranks(holding), (0, self._border), strict=True
        ):
            obstacles[[rank + offset for rank in ranks]] = False
            winners = module.winners(ranks)
            if winners and module.ranked:
                obstacles[offset + winners[0] : offset + len(module.rules)] = False
            outside += [complement(module.by_rank[rank].guard) for rank in winners]
        return widen(self._space, seed, obstacles, [*outside, *found])


def _least_absent(solver: Solver) -> Region:
    """A solution in which no absent feature can be made present."""
    cell = solver.cell()
    present = [-solver.absent(name) for name, values in cell.items() if values.has_values]
    for name in [name for name, values in cell.items() if not values.has_values]:
        if solver.solve([*present, -solver.absent(name)]):
            present.append(-solver.absent(name))
            cell = solver.cell()
    return cell


def _outcome(module: Module, winners: list[int], complete: bool) -> Hashable:
    if len(winners) > 1:
        return "conflict"
    if winners:
        return identity(module.by_rank[winners[0]].decision)
    gap = complete and not module.has_else
    return ("gap", identity(module.default)) if gap else identity(module.default)


def _outcome_literals(
    solver: Solver, module: Module, holding: dict[int, int], complete: bool
) -> dict[Hashable, int]:
    """For each outcome that these rules can give, a literal that says that they give it."""
    nobody = solver.any_of([])
    taken: dict[Hashable, int] = {}
    some, several = nobody, nobody
    wins: dict[Hashable, list[int]] = {}
    for rank, holds_here in holding.items():
        rivalry = module.rivalry(module.by_rank[rank])
        enabled = solver.all_of([holds_here, -taken.get(rivalry, nobody)])
        if rivalry is not None:
            taken[rivalry] = solver.any_of([holds_here, taken.get(rivalry, nobody)])
        if not module.ranked:
            several = solver.any_of([several, solver.all_of([some, enabled])])
        some = taken[rivalry] if module.ranked else solver.any_of([some, enabled])
        wins.setdefault(_outcome(module, [rank], complete), []).append(enabled)
    wins.setdefault(_outcome(module, [], complete), []).append(-some)
    outcomes = {o: solver.all_of([solver.any_of(ways), -several]) for o, ways in wins.items()}
    return outcomes | {"conflict": several}


def _with_outputs(module: Module, outputs: tuple[str, ...]) -> Module:
    """Outputs are matched by name, as features are."""
    if module.outputs == outputs or 1 in (len(outputs), len(module.outputs)):
        return module
    if set(module.outputs) != set(outputs):
        raise Error(
            f"the outputs differ, {list(outputs)} and {list(module.outputs)}; name them alike"
        )

    def reordered(decision: Any) -> Any:
        return decision and tuple(module.present(decision)[name] for name in outputs)

    return replace(
        module,
        outputs=outputs,
        rules=tuple(rule._replace(decision=reordered(rule.decision)) for rule in module.rules),
        priority=tuple(map(reordered, module.priority)),
        default=reordered(module.default),
    )
