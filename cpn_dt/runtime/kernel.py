"""The compiled loops of a replay."""

import zlib
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
from numba import njit

from cpn_dt.runtime.jit import compiled, inlined, u
from cpn_dt.runtime.judging import enabled_at, settle, workspace
from cpn_dt.runtime.tables import (
    INVALID,
    UNSETTLED,
    Guards,
    Nodes,
    Results,
    Rules,
)
from cpn_dt.runtime.walking import stage, walk
from cpn_dt.space.axes import Array
from cpn_dt.work import progress

_BLOCK, _BLOCK_VALUES = 504, 32_768
"""At most this many rows, and values, are in work at once: they should stay in the cache."""


@inlined
def _record(
    row: Any, rule: Any, scores: Array, width: int, column: Any, sums: Array, hits: Array
) -> None:
    hits[rule] += 1
    for k in range(width):
        sums[row, column + u(k)] = sums[row, column + u(k)] + scores[rule, u(k)]


@inlined
def _tally(
    leaves: Array,
    answers: Array,
    absent: Array,
    words: int,
    width: int,
    column: Any,
    rules: Rules,
    out: Results,
    unsure: Array,
) -> int:
    """Record the rows that their leaves settle. List the others in `unsure`, and count them."""
    needs, routes, scores = rules.needs, rules.routes, rules.scores
    _, winners, masks, sums, hits = out
    count = 0
    for at in range(len(winners)):
        row, answer = u(at), answers[leaves[u(at)]]
        rule, lacking = u(max(answer, 0) if words else answer), u(0)
        for word in range(words):
            lacking |= absent[u(word), row] & needs[u(word), rule]
        if answer < 0 or lacking:
            unsure[count] = at
            count += 1
            continue
        for word in range(words):
            masks[row, u(word)] = masks[row, u(word)] | absent[u(word), row] & routes[u(word), rule]
        if not width:
            winners[row] = answer
        _record(row, rule, scores, width, column, sums, hits)
    return count


@compiled
def _settled(
    leaves: Array,
    answers: Array,
    absent: Array,
    words: int,
    module: int,
    rules: Rules,
    out: Results,
    unsure: Array,
) -> int:
    """`_tally`, with constants for the common cases, so that its inner loops compile away."""
    width, column = rules.widths[module], u(rules.columns[module])
    if words == 0 and width == 0:
        return _tally(leaves, answers, absent, 0, 0, column, rules, out, unsure)
    if words == 1 and width == 0:
        return _tally(leaves, answers, absent, 1, 0, column, rules, out, unsure)
    if words == 0 and width == 1:
        return _tally(leaves, answers, absent, 0, 1, column, rules, out, unsure)
    if words == 1 and width == 1:
        return _tally(leaves, answers, absent, 1, 1, column, rules, out, unsure)
    return _tally(leaves, answers, absent, words, width, column, rules, out, unsure)


def run(x: Array, width: int, nodes: Nodes, rules: Rules, guards: Guards, results: Results) -> None:
    """Replay the rows of `x`. A row with an infinity in it is invalid."""
    size = min(max(16, min(_BLOCK, _BLOCK_VALUES // width)), len(results.statuses)) // 8 * 8 + 8
    slots, work = np.zeros((size, 2 * width), nodes.edges.dtype), np.zeros((3, size + 8), np.uint32)
    absent, flags = (
        np.zeros((len(rules.needs), size), np.uint64),
        np.zeros(size * width // 8 + 4, np.uint64),
    )
    rounded = np.empty(size * width, nodes.precision.dtype)
    leaves, unsure, nobody = work[0], work[1], len(rules.answers) - 1
    scratch, stack = workspace(guards)
    for start in range(0, len(results.statuses), size):
        part = slice(start, start + size)
        statuses, block = results.statuses[part], x[start * width : (start + size) * width]
        out = Results(
            statuses, results.winners[part], results.missing[part], results.sums[part], results.hits
        )
        words = len(absent) if stage(block, rounded, slots, statuses, absent, flags) else 0
        invalid = False
        for status in statuses:
            invalid |= status == INVALID
        for module, root in enumerate(nodes.roots):
            walk(
                slots,
                len(statuses),
                nodes.edges[2 * root :],
                nodes.links[4 * root :],
                nodes.depths[module],
                work,
                x[(start + size) * width if module == 0 else len(x) :],
            )
            for row in range(len(statuses) if invalid else 0):
                leaves[row] = nobody - root if statuses[row] == INVALID else leaves[row]
            for row in unsure[
                : _settled(leaves, rules.answers[root:], absent, words, module, rules, out, unsure)
            ]:
                rule, status = UNSETTLED, INVALID
                if statuses[row] != INVALID:
                    values = block[row * width : (row + 1) * width]
                    rule, status = settle(
                        values,
                        slots[row],
                        module,
                        leaves[row],
                        nodes,
                        rules,
                        guards,
                        out.missing[row],
                        scratch,
                        stack,
                    )
                out.winners[row], statuses[row] = rule, max(statuses[row], status)
                if rule != UNSETTLED:
                    _record(
                        u(row),
                        u(rule),
                        rules.scores,
                        rules.widths[module],
                        u(rules.columns[module]),
                        out.sums,
                        out.hits,
                    )


def enabled(
    x: Array, width: int, nodes: Nodes, rules: Rules, guards: Guards
) -> tuple[Array, Array]:
    """For each row how many rule transitions are enabled in all modules; and those rules."""
    scratch, stack = workspace(guards)
    count = len(x) // width
    counts, found = np.zeros(count, np.int64), [np.int64(0)][:0]
    slots, work = np.zeros((8, 2 * width), nodes.edges.dtype), np.zeros((3, 16), np.uint32)
    absent, flags = np.zeros((0, 8), np.uint64), np.zeros(width // 8 + 4, np.uint64)
    rounded = np.empty(width, nodes.precision.dtype)
    for row in range(count):
        values = x[row * width : (row + 1) * width]
        stage(values, rounded, slots, np.zeros(1, np.uint8), absent, flags)
        for module, root in enumerate(nodes.roots):
            walk(
                slots,
                np.int64(1),
                nodes.edges[2 * root :],
                nodes.links[4 * root :],
                nodes.depths[module],
                work,
                x[:0],
            )
            own = enabled_at(
                values,
                root + work[0, 0],
                rules.ranked[module],
                guards,
                scratch[0],
                scratch[2],
                stack,
            )
            for rule in scratch[0, :own]:
                found.append(rule)
            counts[row] += own
    return counts, np.array(found)


@cache
def _form(loop: Any, dtypes: str) -> Any:
    """Each form is cached under its own name, or processes that compile at once mix them up."""
    progress("compiling the replay loop, which happens once")
    own = FunctionType(loop.__code__, loop.__globals__)
    # numba notices changes to this file only, so the name answers for the others.
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    own.__qualname__ = f"{loop.__name__}_{dtypes}_{zlib.crc32(sources):x}"
    try:
        return njit(own, nogil=True, cache=True)
    except RuntimeError:  # There is no folder that the cache may be written to.
        return njit(own, nogil=True)


def call(loop: Any, x: Array, nodes: Nodes, *tables: Any) -> Any:
    """Compile `run` or `enabled` for a matrix of rows, and call it."""
    flat = x.reshape(-1) if x.shape[1] else np.zeros(len(x))
    flat.flags.writeable = False  # One compiled form then serves every array.
    form = _form(loop, flat.dtype.char + nodes.precision.dtype.char)
    return form(flat, max(1, x.shape[1]), nodes, *tables)
