"""The look that all diagrams share: type, colours, rounded numbers and safe labels."""

import html
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import graphviz
import numpy as np

from cpn_dt.model.features import Feature
from cpn_dt.model.guards import Condition, Guard, conjuncts, leaves
from cpn_dt.model.module import Decision, Model, identity
from cpn_dt.model.notation import Notation, printable, spell, spell_constant
from cpn_dt.model.shapes import Comparison, shape

FONT = "Helvetica"
INK, GREY, PALE, ALARM, WARNING = "#1a1a1a", "#666666", "#f2f2f2", "#b3261e", "#8a5a00"

# Okabe and Ito's colours, in an order in which neighbours differ in lightness as well.
PALETTE = ("#0072b2", "#f0e442", "#d55e00", "#56b4e9", "#009e73", "#e69f00", "#cc79a7", "#332288")
_RAMP = np.array([(0, 34, 78), (76, 85, 108), (125, 124, 120), (187, 173, 108), (254, 232, 56)])

LINE_WIDTH = 72
_MOST_LINES, _LONGEST_TEXT = 6, 150
_SYMBOLS = {"<=": "≤", ">=": "≥", "!=": "≠"}


def new_graph(
    name: str, title: str, captions: Sequence[str], **attributes: str
) -> graphviz.Digraph:
    rows = [row(f"<b>{text(title)}</b>", size=14)]
    rows += [
        row(text(line), GREY) for caption in captions for line in wrapped(caption.split(), " ", 120)
    ]
    rows.append(row(" "))
    return graphviz.Digraph(
        name,
        graph_attr={
            "label": table(rows),
            "labelloc": "t",
            "labeljust": "l",
            "fontname": FONT,
            "pad": "0.2",
            **attributes,
        },
        node_attr={"fontname": FONT, "fontsize": "11", "color": INK, "fontcolor": INK},
        edge_attr={"fontname": FONT, "fontsize": "11", "color": GREY, "arrowsize": "0.7"},
    )


def text(raw: str) -> str:
    """Users' text for an HTML-like label, in which Graphviz also expands backslashes."""
    raw = printable(raw)
    if len(raw) > _LONGEST_TEXT:
        raw = raw[: _LONGEST_TEXT - 1] + "…"
    return html.escape(raw).replace("\\", "\\\\").replace("]", "&#93;") or " "


def font(markup: str, colour: str = INK, size: int = 11) -> str:
    return f'<font color="{colour}" point-size="{size}">{markup}</font>'


def row(markup: str, colour: str = INK, size: int = 11, align: str = "left") -> str:
    return f'<tr><td align="{align}">{font(markup, colour, size)}</td></tr>'


def table(rows: Iterable[str]) -> str:
    return f'<<table border="0" cellspacing="0" cellpadding="1">{"".join(rows)}</table>>'


def place(
    graph: graphviz.Digraph, name: str, colour: str, port: str | None, *extra: str, group: str = ""
) -> None:
    tag = f"{port} port · " if port else ""
    rows = [row(f"<b>{name}</b>", align="center"), row(tag + colour, GREY, 10, "center"), *extra]
    graph.node(
        name,
        table(rows),
        shape="ellipse",
        group=group,
        margin="0.03",
        peripheries="2" if port else "1",
    )


def wrapped(parts: Iterable[str], joint: str, width: int = LINE_WIDTH) -> list[str]:
    lines: list[str] = []
    for part in parts:
        if lines and len(lines[-1]) + len(joint) + len(part) <= width:
            lines[-1] += joint + part
        else:
            if lines:
                lines[-1] += joint.rstrip()
            lines.append(part)
    return lines


def ink_on(colour: str) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return INK if 0.299 * red + 0.587 * green + 0.114 * blue > 135 else "#ffffff"


def colours_of(decisions: Iterable[Decision]) -> dict[Any, str]:
    """By identity: a colour for each label, or a scale for many numbers."""
    distinct = {identity(decision): decision for decision in decisions if decision is not None}
    if len(distinct) > len(PALETTE) and all(type(d) in (int, float) for d in distinct.values()):
        values = np.array(list(distinct.values()), float)
        stops = np.linspace(values.min(), values.max(), len(_RAMP))
        shades = np.column_stack([np.interp(values, stops, channel) for channel in _RAMP.T])
        return {
            key: "#" + bytes(rgb).hex()
            for key, rgb in zip(distinct, shades.astype(int).tolist(), strict=True)
        }
    return {key: PALETTE[at % len(PALETTE)] for at, key in enumerate(distinct)}


def shortened(numbers: Iterable[float]) -> dict[float, str]:
    """Each number with as few digits as keep it apart from all the others."""
    ordered = sorted(set(numbers))
    digits = [6 if float(f"{number:.6g}") == number else 4 for number in ordered]

    def shown(at: int) -> float:
        return float(f"{ordered[at]:.{max(digits[at], len(str(int(abs(ordered[at])))) % 16)}g}")

    at = 1
    while at < len(ordered):
        if shown(at - 1) < shown(at):
            at += 1
        else:
            digits[at - 1] = digits[at] = min(17, max(digits[at - 1 : at + 1]) + 1)
            at = max(1, at - 1)
    return {number: repr(shown(at)).removesuffix(".0") for at, number in enumerate(ordered)}


class Lettering:
    """Short text for the guards and decisions of one picture."""

    def __init__(
        self, model: Model, guards: Iterable[Guard], decisions: Iterable[Decision]
    ) -> None:
        self._model = model
        bounds: dict[str, list[float]] = {}
        for name, values in set(leaves(guards)):
            if model.by_name[name].kind == "real":
                listed, ranges, _ = shape(model.by_name[name], values)
                bounds.setdefault(name, []).extend([*listed, *(v for r in ranges for _, v in r)])
        self._bounds = {name: shortened(numbers) for name, numbers in bounds.items()}
        parts = (p for d in decisions for p in (d if isinstance(d, tuple) else (d,)))
        self._decisions = shortened(part for part in parts if isinstance(part, float))
        self._notation = Notation(str, self._constant, self._bound, _SYMBOLS)

    @property
    def captions(self) -> list[str]:
        tables = (*self._bounds.values(), self._decisions)
        exact = all(float(shown) == number for t in tables for number, shown in t.items())
        return [] if exact else ["Numbers are rounded for display; the net holds them exactly."]

    def _constant(self, feature: Feature, value: Any) -> str:
        if feature.kind == "real":
            return self._bounds[feature.name][value]
        return value if isinstance(value, str) else spell_constant(feature, value).strip('"')

    def _bound(self, feature: Feature, end: Comparison) -> Comparison:
        """The operator that puts the number shown on the side where it really is."""
        op, value = end
        if feature.kind != "real" or (shown := float(self._bounds[feature.name][value])) == value:
            return end
        return op[0] + "=" * ((shown < value) == (op[0] == "<")), value

    def guard(self, guard: Guard, width: int = LINE_WIDTH) -> list[str]:
        parts = conjuncts(guard)
        texts = [self._notation.guard(part, self._model.by_name) for part in parts]
        if len(parts) > 1:
            texts = [f"({t})" if " or " in t else t for t in texts]
        lines = wrapped(texts or ["true"], " and ", width)
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES - 1 :] = [f"… {len(lines) - _MOST_LINES + 1} more lines"]
        return lines

    def values(self, test: Condition) -> str:
        """A condition without its feature's name, for the side of a plot."""
        text = replace(self._notation, name=lambda _: "·").guard(test, self._model.by_name)
        if ends := re.fullmatch(r"(\S+) ([<≤]) · ([<≤]) (\S+)", text):
            return f"{'(['[ends[2] == '≤']}{ends[1]}, {ends[4]}{')]'[ends[3] == '≤']}"
        return re.sub(r"· (?:= |in |is )?", "", text) if text.startswith("·") else text

    def decision(self, decision: Decision) -> str:
        if isinstance(decision, tuple):
            return "(" + ", ".join(map(self.decision, decision)) + ")"
        if isinstance(decision, float):
            return self._decisions[decision]
        if decision is None:
            return "no decision"
        return decision if isinstance(decision, str) else spell(decision)
