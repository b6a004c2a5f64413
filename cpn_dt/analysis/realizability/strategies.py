"""Which features to ask for next."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy

import numpy as np

from cpn_dt.analysis.realizability.system import System
from cpn_dt.model.values import Key


class Inquiry:
    """What is left of a system once some features are known: the paper's W."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.known = np.zeros(len(system.features), bool)
        self.alive = np.ones(len(system.terms), bool)
        self.open = system.sizes.copy()
        """By term: how many of its conditions are still unknown."""
        self.realized = next(iter(np.flatnonzero(self.open == 0).tolist()), None)
        self._first = 0

    def learn(self, feature: int, key: Key) -> None:
        sets, terms, which = self.system.uses[feature]
        self.known[feature] = True
        self.alive[terms] &= np.array([key in values for values in sets], bool)[which]
        self.open[terms] -= 1
        for term in terms[self.alive[terms] & (self.open[terms] == 0)][:1].tolist():
            self.realized = term if self.realized is None else min(term, self.realized)

    def supposing(self, feature: int, key: Key) -> Inquiry:
        other = copy(self)
        other.known, other.alive, other.open = (
            self.known.copy(),
            self.alive.copy(),
            self.open.copy(),
        )
        other.learn(feature, key)
        return other

    def first_alive(self) -> int | None:
        while self._first < len(self.alive) and not self.alive[self._first]:
            self._first += 1
        return self._first if self._first < len(self.alive) else None

    @property
    def settled(self) -> bool:
        return self.realized is not None or self.first_alive() is None


def algorithm_1(inquiry: Inquiry) -> list[int]:
    """All the unknown features of the first rule that may still hold."""
    system = inquiry.system
    features = (system.positions[name] for name in system.terms[inquiry.first_alive() or 0])
    return sorted(feature for feature in features if not inquiry.known[feature])


def greedy(inquiry: Inquiry) -> list[int]:
    """The one feature that settles most for its cost.

    Each open rule shares its worth among its unknown features. A rule is worth more the
    likelier it is to hold and the cheaper it is to finish, since one that holds ends the search.
    """
    system = inquiry.system
    terms, features = system.entries
    live = inquiry.alive[terms] & ~inquiry.known[features]
    terms, features = terms[live], features[live]
    remaining = np.bincount(terms, system.costs[features], len(system.terms))[terms]
    worth = 0.5 ** (inquiry.open[terms] - inquiry.open[terms].min()) / remaining
    return [int((np.bincount(features, worth, len(system.costs)) / system.costs).argmax())]


STRATEGIES: dict[str, Callable[[Inquiry], list[int]]] = {
    "algorithm1": algorithm_1,
    "greedy": greedy,
}
