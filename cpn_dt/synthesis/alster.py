"""The methods of J. M. Alster's report (University of Illinois, 1971), for yes/no predicates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import numpy as np

from cpn_dt.errors import Error
from cpn_dt.space.axes import Array
from cpn_dt.space.subcubes import FREE
from cpn_dt.synthesis.primes import dash_counts, or_groups
from cpn_dt.synthesis.problem import Plan, Problem, Split
from cpn_dt.work import checkpoint

MOST_PREDICATES = 16

Scores = Sequence[float | Fraction]


def _counts(table: Array) -> list[Array]:
    """For each predicate, how many zeros and how many ones it has in each case."""
    cases = np.unique(table[table != FREE])
    return [
        (np.moveaxis(table, axis, 0).reshape(2, -1, 1) == cases).sum(axis=1)
        for axis in range(table.ndim)
    ]


def constant_cases(table: Array) -> Scores:
    return [int((counts == 0).sum()) for counts in _counts(table)]


def _weights(power: int) -> Callable[[Array], Scores]:
    def weight(count: int) -> int:
        return sum(int(k**power) for k in range(count.bit_length()) if count >> k & 1)

    return lambda table: [sum(map(weight, counts.ravel().tolist())) for counts in _counts(table)]


def dash_count(table: Array) -> Scores:
    flat = table.ravel()
    free = set(np.flatnonzero(flat == FREE).tolist())
    cases = (set(np.flatnonzero(flat == case).tolist()) for case in np.unique(flat[flat != FREE]))
    shares = [dash_counts(or_groups(columns, free, table.ndim), table.ndim)[1] for columns in cases]
    return [sum(case[axis] for case in shares) for axis in range(table.ndim)]


METHODS: dict[str, tuple[Callable[[Array], Scores], Callable[..., object]]] = {
    "exhaustive": (lambda table: [0] * table.ndim, max),
    "constant-cases": (constant_cases, max),
    "weight": (_weights(1), max),
    "squared-weight": (_weights(2), max),
    "dash-count": (dash_count, min),
}


@dataclass(frozen=True)
class Found:
    plan: Plan
    tests: int
    inspected: int


def by_method(problem: Problem, method: str) -> tuple[Found, dict[str, float]]:
    """The smallest tree among those that the method forms, and the scores at the root."""
    for axis in problem.axes:
        if len(axis) > 2:
            raise Error(
                f"{method} takes yes/no predicates, but the rules tell {len(axis)} kinds of value "
                f"of {axis.feature.name!r} apart; declare it boolean, or use the method optimal"
            )
    predicates = tuple(at for at, axis in enumerate(problem.axes) if len(axis) == 2)
    if len(problem.axes) > MOST_PREDICATES:
        raise Error(f"{method} takes at most {MOST_PREDICATES} predicates; use the method optimal")
    whole = problem.table().reshape([2] * len(predicates))
    score, pick = METHODS[method]

    @cache
    def found(known: tuple[int | None, ...]) -> Found:
        checkpoint()
        table = whole[(*(slice(None) if value is None else value for value in known), ...)]
        if ((table == table.max()) | (table == FREE)).all():
            return Found(int(table.max()), 0, 1)
        scores, options = score(table), []
        unknown = [at for at, value in enumerate(known) if value is None]
        for at in (at for at, own in zip(unknown, scores, strict=True) if own == pick(scores)):
            no, yes = (found((*known[:at], value, *known[at + 1 :])) for value in (0, 1))
            plan = Split(predicates[at], 0b10, yes.plan, no.plan)
            options.append(Found(plan, 1 + no.tests + yes.tests, no.inspected * yes.inspected))
        best = min(options, key=lambda option: option.tests)
        return Found(best.plan, best.tests, sum(option.inspected for option in options))

    names = [problem.axes[at].feature.name for at in predicates]
    scores = zip(names, score(whole), strict=True) if method != "exhaustive" else ()
    shown = {name: int(value) if value == int(value) else float(value) for name, value in scores}
    return found((None,) * len(predicates)), shown
