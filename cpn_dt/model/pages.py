"""The wiring of a page: places, transitions and the arcs between them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

INPUT, OUTPUT = "P_input", "P_output"


class Place(NamedTuple):
    name: str
    colour: str
    port: Literal["In", "Out"] | None = None
    marked: bool = False
    """Whether it starts with one unit token."""


class Arc(NamedTuple):
    place: str
    inscription: str
    """Variables, pairs and calls, which read the same in Python and in CPN ML."""


class Step(NamedTuple):
    """An unguarded transition, or a substitution transition if it has a subpage."""

    name: str
    inputs: tuple[Arc, ...]
    outputs: tuple[Arc, ...]
    subpage: str | None = None


@dataclass(frozen=True)
class Page:
    name: str
    places: tuple[Place, ...]
    steps: tuple[Step, ...]


def top_page(subpage: str) -> Page:
    classify = Step("Classify", (Arc("Input", ""),), (Arc("Output", ""),), subpage)
    return Page("Top", (Place("Input", "VEC"), Place("Output", "CLASS")), (classify,))


def chain_page(subpages: list[str], columns: Iterable[int]) -> Page:
    """The one token of `Idle` lets one input in at a time, so that scores never mix."""
    places = [Place(INPUT, "VEC", "In"), Place("Idle", "UNIT", marked=True)]
    takes, sums = (Arc(INPUT, "x"), Arc("Idle", "()")), "base"
    steps: list[Step] = []
    for k, (subpage, column) in enumerate(zip(subpages, columns, strict=True), 1):
        places += Place(f"In_{k}", "VEC"), Place(f"Sums_{k}", "WORK"), Place(f"Out_{k}", "SCORES")
        gives = Arc(f"In_{k}", "x"), Arc(f"Sums_{k}", f"(x, {sums})")
        steps.append(Step(f"Add_{k - 1}" if steps else "Start", takes, gives))
        steps.append(Step(f"Module_{k}", (Arc(f"In_{k}", ""),), (Arc(f"Out_{k}", ""),), subpage))
        takes = Arc(f"Sums_{k}", "(x, s)"), Arc(f"Out_{k}", "p")
        sums = f"add_scores (s, p, {column})"
    steps.append(Step("Decide", takes, (Arc(OUTPUT, f"decide ({sums})"), Arc("Idle", "()"))))
    return Page("Ensemble", (*places, Place(OUTPUT, "CLASS", "Out")), tuple(steps))
