"""What an ML expression can stand for when the input `x` is left unknown."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from cpn_dt.errors import Error
from cpn_dt.model.features import Feature
from cpn_dt.model.guards import (
    FALSE,
    TRUE,
    And,
    Condition,
    Guard,
    Or,
    complement,
    conjoin,
    disjoin,
)


class Unreadable(Error):
    """ML that is not analysed. It leaves the verdict undecided."""


@dataclass(frozen=True)
class Built:
    """A constructor, with its argument if it takes one."""

    name: str
    argument: Any = None


@dataclass(frozen=True)
class Raw:
    """A feature's value, where it is present."""

    feature: Feature


@dataclass(frozen=True)
class Wrapped:
    """A feature in its union: `some` of its value, or `none`."""

    feature: Feature
    some: str
    none: str


@dataclass(frozen=True)
class Features:
    """A list of the features of one type, in a very wide VEC."""

    items: tuple[Wrapped, ...]


@dataclass(frozen=True, eq=False)
class Choice:
    """The value of the first branch whose guard holds."""

    branches: tuple[tuple[Guard, Any], ...]
    otherwise: Any


@dataclass(frozen=True)
class Seated:
    """`guard`, and that branch `seat` (from 1) is the one chosen. Spelled out, it is long."""

    guard: Guard
    choice: Choice
    seat: int


@dataclass(frozen=True)
class Not:
    """A negation that is left as it is written."""

    guard: Guard


TRUTHS = (bool, Condition, And, Or, Seated, Not)


def as_guard(value: Any) -> Guard:
    if isinstance(value, Condition | And | Or):
        return value
    if isinstance(value, bool):
        return TRUE if value else FALSE
    if isinstance(value, Not):
        return complement(value.guard)
    if isinstance(value, Seated):
        *earlier, own = (guard for guard, _ in value.choice.branches[: value.seat])
        return conjoin([value.guard, own, *map(complement, earlier)])
    raise Unreadable("something that is not true or false is used as a condition")


def both(values: list[Any]) -> Any:
    seated = [value for value in values if isinstance(value, Seated)]
    if len(seated) != 1:
        return conjoin(map(as_guard, values))
    rest = (value.guard if value is seated[0] else as_guard(value) for value in values)
    return Seated(conjoin(rest), seated[0].choice, seated[0].seat)


def chosen(branches: list[tuple[Guard, Any]], otherwise: Any) -> Any:
    """`if g1 then v1 else if g2 then v2 ... else otherwise`."""
    if not branches:
        return otherwise
    if isinstance(otherwise, TRUTHS):
        result = as_guard(otherwise)
        for guard, value in reversed(branches):
            then = as_guard(value)
            if then == TRUE:
                result = disjoin([guard, result])
            else:
                result = disjoin([conjoin([guard, then]), conjoin([complement(guard), result])])
        return result
    flat: list[tuple[Guard, Any]] = []
    for guard, value in [*branches, (TRUE, otherwise)]:
        if not isinstance(value, Choice):
            flat.append((guard, value))
        elif guard == disjoin(own for own, _ in value.branches) and value is not otherwise:
            flat += value.branches
        else:
            flat += [(conjoin([guard, own]), inner) for own, inner in value.branches]
            flat.append((guard, value.otherwise))
    return Choice(tuple(flat[:-1]), flat[-1][1])


def choice_where(choice: Choice, test: Any) -> Any:
    """Where the chosen value passes a test."""
    passing = [seat for seat, (_, value) in enumerate(choice.branches, 1) if test(value)]
    if not test(choice.otherwise) and len(passing) == len(choice.branches):
        return disjoin(guard for guard, _ in choice.branches)
    ways = [as_guard(Seated(TRUE, choice, seat)) for seat in passing]
    if test(choice.otherwise):
        nothing = Not(disjoin(guard for guard, _ in choice.branches))
        return disjoin([*ways, as_guard(nothing)]) if ways else nothing
    return disjoin(ways)
