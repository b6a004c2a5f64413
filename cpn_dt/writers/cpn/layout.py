"""Pages laid out so that nothing overlaps. In CPN Tools, y grows upward."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from cpn_dt.model.pages import INPUT, OUTPUT, Page, Place
from cpn_dt.writers.cpn import elements
from cpn_dt.writers.cpn.elements import escaped

CHARACTER, LINE = 7, 14
"""Generous sizes of the editors' text."""


class Row(NamedTuple):
    """A transition of a module page, in ML."""

    name: str
    guard: str
    decision: str


@dataclass(frozen=True)
class PageIds:
    page: int
    inward: int
    outward: int
    caller: int
    """The substitution transition that stands for the page."""


def _place(ident: int, place: Place, x: int, y: int, marking: str = "") -> bytes:
    marking = marking or "1`()" * place.marked
    above = y + 30 + LINE * (marking.count("\n") + 1) // 2
    slots = (ident, x, y, above, y - 30, x - 45, x + 45, place.name, place.colour, escaped(marking))
    return (elements.port_place if place.port else elements.plain_place)(*slots, place.port)


def module_nodes(
    places: tuple[Place, Place], rows: list[Row], own: PageIds, ids: Iterator[int]
) -> Iterator[bytes]:
    """One column of transitions, each under its guard. Arcs bend outside the column."""
    guard_width = max(max(map(len, row.guard.split("\n"))) for row in rows) + 2
    inner = CHARACTER * max(guard_width, max(len(row.name) for row in rows) + 4) // 2 + 10
    decision_width = CHARACTER * max(len(row.decision) for row in rows) + 20
    left, right = -inner - 40, inner + decision_width
    yield _place(own.inward, places[0], left - 260, 60)
    yield _place(own.outward, places[1], right + 260, 60)
    levels, y = [], 0
    for name, guard, _ in rows:
        height = LINE * (guard.count("\n") + 1)
        y -= height + 56
        levels.append((ident := str(next(ids)), level := str(y), str(y - 12)))
        above = y + 20 + height // 2
        yield elements.transition(
            ident, "0", level, above, name, CHARACTER * len(name) + 20, escaped(f"[{guard}]")
        )
    take = (str(own.inward), str(left + 20)), str(left)
    give = (str(own.outward), str(inner + decision_width // 2)), str(right)
    for (ident, level, under), row in zip(levels, rows, strict=True):
        yield elements.bent_arc(str(next(ids)), "PtoT", ident, *take[0], under, "x", take[1], level)
        yield elements.bent_arc(
            str(next(ids)), "TtoP", ident, *give[0], under, escaped(row.decision), give[1], level
        )


def wiring_nodes(
    page: Page, subpages: dict[str, PageIds], ids: Iterator[int], marking: str = ""
) -> Iterator[bytes]:
    """The top page, or the chain of an ensemble. `marking` goes on the first place."""
    spots = _top_spots(page) if len(page.steps) == 1 else _chain_spots(page)
    own = subpages[page.name]
    idents = {name: next(ids) for name in spots} | {INPUT: own.inward, OUTPUT: own.outward}
    idents |= {step.name: subpages[step.subpage].caller for step in page.steps if step.subpage}
    for place in page.places:
        tokens = marking if place is page.places[0] else ""
        yield _place(idents[place.name], place, *spots[place.name], tokens)
    for name, inputs, outputs, subpage in page.steps:
        x, y = spots[name]
        slots = (idents[name], x, y, y + 30, name, 110, "")
        if subpage is None:
            yield elements.transition(*slots)
            continue
        # Port first, and no spaces: anything else loads, and leaves the subpage unconnected.
        ports = subpages[subpage]
        pairs = zip((ports.inward, ports.outward), (inputs[0], outputs[0]), strict=True)
        joined = "".join(f"(ID{port}00,ID{idents[arc.place]}00)" for port, arc in pairs)
        yield elements.substitution(*slots, y - 26, subpage, ports.page, joined)
    for step in page.steps:
        for orientation, arcs in (("PtoT", step.inputs), ("TtoP", step.outputs)):
            for place_name, text in arcs:
                (x, y), (u, v) = spots[step.name], spots[place_name]
                ends = (next(ids), orientation, idents[step.name], idents[place_name])
                if place_name == "Idle" and orientation == "TtoP":
                    yield elements.bent_arc(*ends, (x + u) // 2, y + 12, text, u, y)
                elif x == u:
                    beside = x - CHARACTER * len(text) // 2 - 10
                    yield elements.arc(*ends, beside, (y + v) // 2, text)
                else:
                    yield elements.arc(*ends, (x + u) // 2, (y + v) // 2 + 16, text)


def _top_spots(page: Page) -> dict[str, tuple[int, int]]:
    first, last = page.places
    return {first.name: (-260, 0), page.steps[0].name: (0, 0), last.name: (260, 0)}


def _chain_spots(page: Page) -> dict[str, tuple[int, int]]:
    """The sums run down the middle, and each module sits in a loop to their right."""
    spots = {INPUT: (0, 140), "Idle": (-360, 0)}
    joints = page.steps[::2]
    for k, (joint, module) in enumerate(zip(joints, page.steps[1::2], strict=False)):
        y = -340 * k
        spots[joint.name] = 0, y
        spots[joint.outputs[1].place] = 0, y - 170
        spots[module.inputs[0].place] = 260, y - 50
        spots[module.name] = 460, y - 170
        spots[module.outputs[0].place] = 260, y - 280
    y = -340 * (len(joints) - 1)
    return spots | {joints[-1].name: (0, y), OUTPUT: (0, y - 140)}
