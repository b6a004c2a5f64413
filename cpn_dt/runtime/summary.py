"""What happened over many rows. Summaries add up, so parts can be replayed apart."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

from cpn_dt.errors import Error

EXAMPLES = 5


@dataclass(frozen=True)
class Rows:
    """How many rows are of some sort, and the first few of them, counted from 0."""

    count: int = 0
    examples: tuple[int, ...] = ()

    def then(self, later: Rows, offset: int) -> Rows:
        examples = (*self.examples, *(row + offset for row in later.examples))
        return Rows(self.count + later.count, examples[:EXAMPLES])


@dataclass(frozen=True)
class Summary:
    rows: int
    statuses: dict[str, int]
    hits: dict[str, int]
    """By rule; `else` is among them where there is one."""
    fallbacks: dict[str, int] = field(default_factory=dict)
    """By feature: the rows that fell back and in which its absence mattered."""
    outside: dict[str, int] = field(default_factory=dict)
    """By feature: the rows in which its value is outside its domain."""
    gaps: Rows = Rows()
    """The rows that fell back although no absence mattered."""
    conflicts: Rows = Rows()
    invalid: Rows = Rows()

    @property
    def never_hit(self) -> list[str]:
        return [name for name, hits in self.hits.items() if not hits]

    def __add__(self, later: Summary) -> Summary:
        if self.hits.keys() != later.hits.keys():
            raise Error("these summaries are of different models, and cannot be added")
        return Summary(
            self.rows + later.rows,
            {status: count + later.statuses[status] for status, count in self.statuses.items()},
            {name: hits + later.hits[name] for name, hits in self.hits.items()},
            dict(Counter(self.fallbacks) + Counter(later.fallbacks)),
            dict(Counter(self.outside) + Counter(later.outside)),
            self.gaps.then(later.gaps, self.rows),
            self.conflicts.then(later.conflicts, self.rows),
            self.invalid.then(later.invalid, self.rows),
        )

    def __radd__(self, start: int) -> Summary:
        return self if start == 0 else NotImplemented

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"never_hit": self.never_hit}
