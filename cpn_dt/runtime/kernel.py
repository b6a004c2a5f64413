"""The compiled loops of a replay. Indices are unsigned, which spares numba a test for each."""

from functools import cache
from types import FunctionType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from cpn_dt.runtime.tables import (
    CONFLICT,
    FALLBACK,
    FIRED,
    INVALID,
    UNSETTLED,
    Guards,
    Nodes,
    Results,
    Rules,
)
from cpn_dt.space.axes import Array
from cpn_dt.work import progress

_FALSE, _OPEN, _TRUE = range(3)
_BLOCK, _BLOCK_VALUES = 504, 32_768
"""At most this many rows, and values, are in work at once: they should stay in the cache."""
_STRIDE = 6
"""Steps between two looks at which rows have reached a leaf."""

u = np.uint64
# The inner functions allocate nothing, so they need not count references to arrays.
_INNER = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
_compiled, _inlined = njit(**_INNER), njit(**_INNER, forceinline=True)


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for an item to be brought into the cache. It need not exist."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        start = context.make_array(array)(context, builder, arguments[0]).data
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        item = builder.bitcast(builder.gep(start, [arguments[1]]), pointer)
        builder.call(prefetch, [item, number(0), number(2), number(1)])

    return types.void(array, at), generate


@_inlined
def _step(slots: Array, row: Any, edges: Array, links: Array, node: Any) -> Any:
    slot, child = links[u(4) * node + u(2)], links[u(4) * node + u(3)]
    return u(child) + u(slots[row, slot] >= edges[u(2) * node])


@_inlined
def _advance(slots: Array, edges: Array, links: Array, steps: int, r: Any, n: Any) -> Any:
    """Eight rows move together, so that the processor overlaps their waits for memory."""
    a, b, c, d, e, f, g, h = n
    for _ in range(steps):
        a, b = _step(slots, r[0], edges, links, a), _step(slots, r[1], edges, links, b)
        c, d = _step(slots, r[2], edges, links, c), _step(slots, r[3], edges, links, d)
        e, f = _step(slots, r[4], edges, links, e), _step(slots, r[5], edges, links, f)
        g, h = _step(slots, r[6], edges, links, g), _step(slots, r[7], edges, links, h)
    return a, b, c, d, e, f, g, h


@_inlined
def _eight(n: Array, at: Any) -> Any:
    first = u(n[at]), u(n[at + u(1)]), u(n[at + u(2)]), u(n[at + u(3)])
    return first + (u(n[at + u(4)]), u(n[at + u(5)]), u(n[at + u(6)]), u(n[at + u(7)]))  # noqa: RUF005


@_inlined
def _put(n: Array, at: Any, values: Any) -> None:
    n[at], n[at + u(1)], n[at + u(2)], n[at + u(3)] = values[:4]
    n[at + u(4)], n[at + u(5)], n[at + u(6)], n[at + u(7)] = values[4:]


@_compiled
def _walk(
    slots: Array, count: int, edges: Array, links: Array, depth: int, work: Array, ahead: Array
) -> None:
    """Put each row's leaf into `work[0]`. Rows that have reached theirs drop out now and then.

    Meanwhile the values `ahead` are fetched from memory.
    """
    leaves, rows, at = work[0], work[1], work[2]
    width, fetched = slots.shape[1] // 2, 0
    steps = depth if depth <= _STRIDE + 2 else _STRIDE
    for start in range(0, count, 8):
        s, root = u(start), u(0)
        own = s, s + u(1), s + u(2), s + u(3), s + u(4), s + u(5), s + u(6), s + u(7)
        roots = root, root, root, root, root, root, root, root
        if steps == _STRIDE:  # The usual count, for which the loop is unrolled.
            _put(leaves, s, _advance(slots, edges, links, _STRIDE, own, roots))
        else:
            _put(leaves, s, _advance(slots, edges, links, steps, own, roots))
        while fetched < min(len(ahead), (start + 8) * width):
            _prefetch(ahead, fetched)
            fetched += 64 // ahead.itemsize
    left = u(0)
    for row in range(count if steps < depth else 0):
        rows[left], at[left] = row, leaves[u(row)]
        left += u(links[u(4) * leaves[u(row)] + u(3)] != leaves[u(row)])
    while left:
        count, depth = np.int64(left), depth - steps  # type: ignore[assignment]
        for spare in range(count, count + 7):
            rows[spare], at[spare] = rows[0], at[0]
        steps = min(depth, _STRIDE)
        for start in range(0, count, 8):
            _put(
                at,
                u(start),
                _advance(slots, edges, links, steps, _eight(rows, u(start)), _eight(at, u(start))),
            )
        left = u(0)
        for place in range(count):
            row, node = rows[u(place)], at[u(place)]
            rows[left], at[left], leaves[row] = row, node, node
            left += u(links[u(4) * node + u(3)] != node)


@_compiled
def _stage(
    x: Array, rounded: Array, slots: Array, statuses: Array, absent: Array, flags: Array
) -> bool:
    """Fill the slots, flag absent features and rows with an infinity; say if any is absent."""
    width, flat, bits = slots.shape[1] // 2, slots.reshape(-1), rounded.view(slots.dtype)
    word, most = slots.dtype.type, np.iinfo(slots.dtype).max
    holes = infinite = False
    for at in range(len(x)):
        value = x[u(at)]
        rounded[u(at)] = value
        holes |= value != value
        infinite |= abs(value) == np.inf
    for at in range(len(x)):
        key = bits[u(at)] if bits[u(at)] >= 0 else word(-word(bits[u(at)] & word(most)))
        present = rounded[u(at)] == rounded[u(at)]
        flat[u(2 * at)] = key if present else word(-most)
        flat[u(2 * at + 1)] = key if present else word(most - 1)
    for at in range(len(x) if infinite else 0):
        if abs(x[at]) == np.inf:
            statuses[at // width] = INVALID
    if not holes:
        return False
    # A byte for each value, eight of which one multiplication gathers into bits.
    octets = flags.view(np.uint8)
    for at in range(len(x)):
        octets[u(at)] = x[u(at)] != x[u(at)]
    octets[len(x) : len(x) + 8] = 0
    for at in range((len(x) + 7) // 8):
        octets[u(at)] = (flags[u(at)] * u(0x0102040810204080)) >> u(56)
    for k in range(len(absent)):
        keep = ~u(0) if width >= 64 * (k + 1) else (u(1) << u(width & 63)) - u(1)
        for row in range(len(statuses)):
            bit = u(row * width + 64 * k)
            low, high = flags[bit >> u(6)], flags[(bit >> u(6)) + u(1)]
            absent[k, u(row)] = (low >> (bit & u(63)) | high << u(1) << (~bit & u(63))) & keep
    return True


@_compiled
def _truth(row: Array, rule: int, guards: Guards, marks: Array, stack: Array) -> tuple[int, int]:
    """Whether a guard holds, or is left open by absences; and how many of those are in `marks`."""
    result, marked = _TRUE, 0
    for conjunct in guards.conjuncts[guards.conjuncts_from[rule] : guards.conjuncts_from[rule + 1]]:
        top = 0
        for item in guards.code[guards.code_from[conjunct] : guards.code_from[conjunct + 1]]:
            since = marked
            if item >= 0:
                value = row[guards.tested[item]]
                edges = guards.edges[guards.edges_from[item] : guards.edges_from[item + 1]]
                if value == value:
                    inside = guards.below[item]
                    for edge in edges:
                        inside ^= value >= edge
                    truth = _TRUE if inside else _FALSE
                else:
                    truth = _TRUE if guards.missing[item] else _OPEN
                    marks[marked] = guards.tested[item]
                    marked += 1
            else:
                either = -item & 1
                truth = _FALSE if either else _TRUE
                for _ in range((-item >> 1) - 1):
                    top -= 1
                    truth = max(truth, stack[top, 0]) if either else min(truth, stack[top, 0])
                    since = stack[top, 1]
            marked = marked if truth == _OPEN else since
            stack[top, 0], stack[top, 1] = truth, since
            top += 1
        if stack[0, 0] == _FALSE:
            return _FALSE, 0
        result = min(result, stack[0, 0])
    return result, marked


@_compiled
def _enabled(
    row: Array, leaf: int, ranked: bool, guards: Guards, found: Array, marks: Array, stack: Array
) -> int:
    """Put into `found` the rules of a leaf whose transitions are enabled, and count them."""
    count = 0
    for rule in guards.listed[guards.listed_from[leaf] : guards.listed_from[leaf + 1]]:
        if _truth(row, rule, guards, marks, stack)[0] == _TRUE:
            outranked = False
            for earlier in found[: count if guards.rivalries[rule] >= 0 else 0]:
                outranked |= guards.rivalries[earlier] == guards.rivalries[rule]
            found[count] = rule
            count += not outranked
            if ranked:
                break
    return count


@_compiled
def _mark_blockers(
    row: Array,
    keys: Array,
    root: int,
    before: int,
    nodes: Nodes,
    guards: Guards,
    mask: Array,
    pending: Array,
    marks: Array,
    stack: Array,
) -> bool:
    """Mark the absent features that block rules ranked `before`, and say if there are any."""
    pending[0], waiting, blocked = 0, 1, False
    while waiting:
        waiting -= 1
        node = root + pending[waiting]
        slot, child = nodes.links[4 * node + 2], nodes.links[4 * node + 3]
        if root + child != node:
            pending[waiting] = child + (keys[slot & ~1] >= nodes.edges[2 * node])
            pending[waiting + 1] = child + 1
            waiting += 1 + np.isnan(row[slot >> 1])
            continue
        for rule in guards.listed[guards.listed_from[node] : guards.listed_from[node + 1]]:
            if rule < before:
                for column in marks[: _truth(row, rule, guards, marks, stack)[1]]:
                    mask[column >> 6] |= u(1) << u(column & 63)
                    blocked = True
    return blocked


@_compiled
def _settle(
    row: Array,
    keys: Array,
    module: int,
    leaf: int,
    nodes: Nodes,
    rules: Rules,
    guards: Guards,
    mask: Array,
    scratch: Array,
    stack: Array,
) -> tuple[int, int]:
    """The rule that fires for one row, and the status, by trying the leaf's rules."""
    root, default = nodes.roots[module], rules.firsts[module + 1] - 1
    found, pending, marks = scratch[0], scratch[1], scratch[2]
    count = _enabled(row, root + leaf, rules.ranked[module], guards, found, marks, stack)
    holes = blocked = False
    for column in range(len(row)):
        if row[column] != row[column]:
            holes = True
            for rule in found[:count]:
                mask[column >> 6] |= rules.routes[column >> 6, rule] & (u(1) << u(column & 63))
    if holes and (rules.ranked[module] or not count):
        before = found[0] if count else default
        blocked = _mark_blockers(
            row, keys, root, before, nodes, guards, mask, pending, marks, stack
        )
    if count:
        return (found[0], FIRED) if count == 1 else (UNSETTLED, CONFLICT)
    return default, FALLBACK if blocked or not rules.has_else[module] else FIRED


@njit
def _scratch(guards: Guards) -> tuple[Array, Array]:
    return np.empty((3, guards.room), np.int64), np.empty((guards.room, 2), np.int64)


@_inlined
def _record(
    row: Any, rule: Any, scores: Array, width: int, column: Any, sums: Array, hits: Array
) -> None:
    hits[rule] += 1
    for k in range(width):
        sums[row, column + u(k)] = sums[row, column + u(k)] + scores[rule, u(k)]


@_inlined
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


@_compiled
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
    scratch, stack = _scratch(guards)
    for start in range(0, len(results.statuses), size):
        part = slice(start, start + size)
        statuses, block = results.statuses[part], x[start * width : (start + size) * width]
        out = Results(
            statuses, results.winners[part], results.missing[part], results.sums[part], results.hits
        )
        words = len(absent) if _stage(block, rounded, slots, statuses, absent, flags) else 0
        invalid = False
        for status in statuses:
            invalid |= status == INVALID
        for module, root in enumerate(nodes.roots):
            _walk(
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
                    rule, status = _settle(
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
    scratch, stack = _scratch(guards)
    count = len(x) // width
    counts, found = np.zeros(count, np.int64), [np.int64(0)][:0]
    slots, work = np.zeros((8, 2 * width), nodes.edges.dtype), np.zeros((3, 16), np.uint32)
    absent, flags = np.zeros((0, 8), np.uint64), np.zeros(width // 8 + 4, np.uint64)
    rounded = np.empty(width, nodes.precision.dtype)
    for row in range(count):
        values = x[row * width : (row + 1) * width]
        _stage(values, rounded, slots, np.zeros(1, np.uint8), absent, flags)
        for module, root in enumerate(nodes.roots):
            _walk(
                slots,
                np.int64(1),
                nodes.edges[2 * root :],
                nodes.links[4 * root :],
                nodes.depths[module],
                work,
                x[:0],
            )
            own = _enabled(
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
    own.__qualname__ = f"{loop.__name__}_{dtypes}"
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
