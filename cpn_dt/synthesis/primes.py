"""The dashes of a case, by the Quine-McCluskey procedure."""

from fractions import Fraction

from cpn_dt.work import checkpoint

Implicant = tuple[int, int]
"""The bits that are 1, and the bits that are dashes."""


def prime_implicants(columns: set[int], width: int) -> set[Implicant]:
    level, primes = {(column, 0) for column in columns}, set()
    while level:
        checkpoint()
        merged, used = set(), set()
        for ones, dashes in level:
            for bit in (1 << at for at in range(width)):
                if not (ones | dashes) & bit and (ones | bit, dashes) in level:
                    merged.add((ones, dashes | bit))
                    used |= {(ones, dashes), (ones | bit, dashes)}
        primes |= level - used
        level = merged
    return primes


def or_groups(columns: set[int], free: set[int], width: int) -> list[list[frozenset[Implicant]]]:
    """The choices that cover a case: one component from each group.

    An essential prime implicant is a group with one component. Other groups list every
    shortest way to cover a set of columns that shares no implicant with the rest.
    """
    primes = prime_implicants(columns | free, width)
    charts = {frozenset(p for p in primes if column & ~p[1] == p[0]) for column in columns}
    essential = {prime for chart in charts if len(chart) == 1 for prime in chart}
    groups = [[frozenset([prime])] for prime in essential]
    waiting = [chart for chart in charts if not chart & essential]
    while waiting:
        linked = [waiting.pop()]
        for chart in linked:
            linked += [other for other in waiting if other & chart]
            waiting = [other for other in waiting if not other & chart]
        groups.append(_shortest_covers(linked))
    return groups


def _shortest_covers(charts: list[frozenset[Implicant]]) -> list[frozenset[Implicant]]:
    charts = sorted(charts, key=len)
    partial = {frozenset[Implicant]()}
    while True:
        longer, done = set(), []
        for cover in partial:
            checkpoint()
            if (chart := next((c for c in charts if not c & cover), None)) is None:
                done.append(cover)
            else:
                longer |= {cover | {prime} for prime in chart}
        if done:
            return done
        partial = longer


def dash_counts(groups: list[list[frozenset[Implicant]]], width: int) -> tuple[int, list[Fraction]]:
    """A case's case-count, and what it adds to the dash-count of each bit, the highest first."""
    most = (max(sum(d.bit_count() for _, d in part) for part in group) for group in groups)
    case_count = 2 ** sum(most)
    shares = [
        sum(
            (
                Fraction(case_count, len(group))
                for group in groups
                for part in group
                for _, d in part
                if d >> at & 1
            ),
            Fraction(),
        )
        for at in reversed(range(width))
    ]
    return case_count, shares
