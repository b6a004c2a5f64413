"""The picture of one s_DT: ports, guarded transitions, arc inscriptions and the fallback."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import graphviz

from cpn_dt.errors import counted, listing
from cpn_dt.model.findings import Finding
from cpn_dt.model.guards import Guard, Or, conjoin, region_guard
from cpn_dt.model.module import DEFAULT_TRANSITION, Module, identity
from cpn_dt.model.notation import describe, describe_input
from cpn_dt.model.pages import INPUT, OUTPUT
from cpn_dt.net.outcome import outcome
from cpn_dt.net.structure import structure
from cpn_dt.space.boxes import hull
from cpn_dt.space.search import satisfiable
from cpn_dt.writers.diagram import style
from cpn_dt.writers.diagram.grouping import grouped
from cpn_dt.writers.diagram.style import ALARM, GREY, INK, PALE, WARNING, Lettering, font, text
from cpn_dt.writers.diagram.view import View

_INSCRIPTION = {"shape": "plaintext", "margin": "0.04,0", "width": "0", "height": "0"}
_POLICIES = {
    "unique": "",
    "any": " Of rules with the same decision, only the first that holds is enabled.",
    "first": " A transition is enabled only if none above it is.",
    "priority": " Rules stand in order of priority: one is enabled only if none above it is.",
}


@dataclass(frozen=True)
class _Box:
    name: str
    lines: list[str]
    decision: str
    colour: str
    remarks: list[tuple[str, str]]
    enabled: bool
    kind: str = "rule"


def module_graph(module: Module, view: View) -> graphviz.Digraph:
    rules = module.by_rank
    ranks = list(range(len(rules)))
    if (where := view.where) is not None:
        ranks = [k for k in ranks if satisfiable(module.by_name, conjoin([rules[k].guard, where]))]
    point = None if view.token is None else module.point(view.token)
    enabled = None if point is None else outcome(module, point).winners
    concerned = {name for finding in view.findings for name in finding.rules}
    alone = [*(enabled or ()), *(k for k in ranks if rules[k].name in concerned)]
    groups = grouped(module, ranks, list(dict.fromkeys(alone)), view.max_rules)
    guards = [_shared_guard(module, group) for group in groups]
    summaries = [_summary(module, group) for group in groups]
    shown = [module.default, *(decision for summary in summaries for decision, _ in summary)]
    gaps = [f.guard for f in view.findings if f.kind == "gap" and f.guard is not None]
    letters = Lettering(module, [*guards, *gaps[:3]], shown)
    colours = style.colours_of([*(rule.decision for rule in module.rules), module.default])
    names = structure(module).modules[0].transitions

    boxes = []
    for group, guard, summary in zip(groups, guards, summaries, strict=True):
        own = [rules[rank].name for rank in group]
        hits = None if view.summary is None else sum(view.summary.hits.get(name, 0) for name in own)
        pure = len(summary) == 1
        # An identifier keeps nothing of a name in another script.
        title = names[group[0]].name if own[0].isascii() else own[0][:40]
        boxes.append(
            _Box(
                title if len(group) == 1 else counted(len(group), "rule"),
                letters.guard(guard) if len(group) == 1 else _group_lines(letters, guard),
                _decisions(letters, summary),
                colours.get(identity(summary[0][0]), PALE) if pure else PALE,
                _remarks(view.findings, set(own), hits),
                bool(set(enabled or ()) & set(group)),
                "rule" if len(group) == 1 else "group",
            )
        )
    remarks = [
        (ALARM, "gap: " * (k == 0) + line)
        for gap in gaps[:3]
        for k, line in enumerate(letters.guard(gap, 62))
    ]
    remarks += [(ALARM, "and more gaps")] * (len(gaps) > 3)
    if view.summary:
        remarks += _remarks(
            (), set(), view.summary.statuses["fallback"] + view.summary.hits.get("else", 0)
        )
    why = "else: no rule holds" if module.has_else else "fallback: no rule holds"
    boxes.append(
        _Box(
            DEFAULT_TRANSITION,
            [why],
            letters.decision(module.default),
            PALE,
            remarks,
            enabled == [],
            "default",
        )
    )

    captions = _captions(module, view, ranks, groups) + letters.captions
    graph = style.new_graph(
        "s_DT", module.name, captions, rankdir="LR", nodesep="0.07", ranksep="0.35", splines="line"
    )
    token = [] if point is None else _token_rows(module.values(point))
    style.place(graph, INPUT, "VEC", "In", *token)
    style.place(graph, OUTPUT, "CLASS", "Out")
    _add_boxes(graph, boxes)
    return graph


def _shared_guard(module: Module, group: list[int]) -> Guard:
    guards = tuple(module.by_rank[rank].guard for rank in group)
    if len(guards) == 1:
        return guards[0]
    shared = hull(Or(guards))
    return region_guard({n: shared[n] for n in module.by_name if n in shared and shared[n].edges})


def _summary(module: Module, group: list[int]) -> list[tuple[Any, int]]:
    """The commonest decisions with their counts; for many numbers, the two ends with no count."""
    decisions = [module.by_rank[rank].decision for rank in group]
    counts = Counter(map(identity, decisions))
    if len(counts) > 3 and all(isinstance(decision, float) for decision in decisions):
        return [(min(decisions), 0), (max(decisions), 0)]
    sample = dict(zip(map(identity, decisions), decisions, strict=True))
    return [(sample[key], count) for key, count in counts.most_common(4)]


def _decisions(letters: Lettering, summary: list[tuple[Any, int]]) -> str:
    if len(summary) == 1 or not summary[0][1]:
        return " to ".join(letters.decision(decision) for decision, _ in summary)
    parts = [f"{letters.decision(decision)} ({count:,})" for decision, count in summary[:3]]
    return ", ".join(parts) + ", …" * (len(summary) > 3)


def _group_lines(letters: Lettering, guard: Guard) -> list[str]:
    lines = letters.guard(guard)
    return (
        ["no condition in common"] if lines == ["true"] else ["all within " + lines[0], *lines[1:]]
    )


def _remarks(
    findings: tuple[Finding, ...], own: set[str], hits: int | None
) -> list[tuple[str, str]]:
    others: dict[tuple[str, str], list[str]] = {}
    for finding in findings:
        subjects = finding.rules[:1] if finding.kind == "shadowed" else finding.rules
        if own & set(subjects):
            colour = ALARM if finding.severity == "error" else WARNING
            rest = [name for name in finding.rules if name not in own]
            others.setdefault((colour, finding.kind), []).extend(rest)
    remarks = [
        (
            colour,
            f"{kind} {'by' if kind == 'shadowed' else 'with'} {listing(rest, 4)}" if rest else kind,
        )
        for (colour, kind), rest in others.items()
    ]
    if hits is not None:
        remarks.append((GREY, counted(hits, "hit") if hits else "never hit"))
    return remarks


def _token_rows(values: dict[str, Any]) -> list[str]:
    lines = [describe_input({name: value}) for name, value in values.items()]
    lines[7:] = [f"and {len(lines) - 7} more"] if len(lines) > 8 else lines[7:]
    return [style.row("●", size=16, align="center")] + [
        style.row(text(line), size=10, align="center") for line in lines
    ]


def _captions(module: Module, view: View, ranks: list[int], groups: list[list[int]]) -> list[str]:
    total = len(module.rules)
    captions = [
        f"Module s_DT: {counted(total, 'rule')}, policy {module.policy}.{_POLICIES[module.policy]}"
    ]
    if view.where is not None:
        where = describe(view.where, module.by_name)
        captions.append(
            f"Left out: {counted(total - len(ranks), 'rule')} that cannot hold where {where}."
        )
    if folded := [group for group in groups if len(group) > 1]:
        captions.append(
            f"Left out: the guards of {sum(map(len, folded)):,} rules, folded into "
            f"{counted(len(folded), 'group')} (double outline). "
            f"Open one with --where or --max-rules."
        )
    if view.token is not None:
        captions.append("The heavy line marks what is enabled for the token.")
    return captions


def _add_boxes(graph: graphviz.Digraph, boxes: list[_Box]) -> None:
    name_width = 7 * max(len(box.name) for box in boxes) + 18
    texts = [line for box in boxes for line in (*box.lines, *(own for _, own in box.remarks))]
    width = round(6.7 * min(150, max(map(len, texts)))) + 16
    room = f"{max(len(box.decision[:150]) for box in boxes) * 6.1 / 72 + 0.1:.2f}"
    reach = str(1 + len(boxes) // 4)
    with graph.subgraph() as column:
        column.attr(rank="same")
        for at, box in enumerate(boxes):
            alarmed = any(colour == ALARM for colour, _ in box.remarks)
            column.node(
                f"t{at}",
                _label(box, name_width, width),
                shape="box",
                margin="0",
                height="0",
                style="dashed" if box.kind == "default" else "solid",
                peripheries="2" if box.kind == "group" else "1",
                color=ALARM if alarmed else INK,
                penwidth="3.5" if box.enabled else "2" if alarmed else "1",
            )
            if at:
                column.edge(
                    f"t{at - 1}",
                    f"t{at}",
                    style="invis",
                    minlen="3" if box.kind == "default" else "1",
                )
    for at, box in enumerate(boxes):
        line = {"style": "dashed"} if box.kind == "default" else {}
        line |= {"penwidth": "2.5", "color": INK} if box.enabled else {}
        # Inscriptions are nodes in line with their transition: labels on arcs would drift.
        graph.node(f"x{at}", "<<i>x</i>>", **_INSCRIPTION)
        graph.node(f"y{at}", f"<{text(box.decision)}>", **_INSCRIPTION | {"width": room})
        graph.edge(INPUT, f"x{at}:w", arrowhead="none", minlen=reach, **line)
        graph.edge(f"x{at}", f"t{at}", weight="1000", **line)
        graph.edge(f"t{at}", f"y{at}", weight="1000", arrowhead="none", **line)
        graph.edge(f"y{at}:e", OUTPUT, minlen=reach, **line)


def _label(box: _Box, name_width: int, width: int) -> str:
    lines = [text(line) for line in box.lines]
    if box.kind == "rule":
        lines[0] = "&#91;" + lines[0]
        lines[-1] += "&#93;"
    shown = [font(line, INK if box.kind == "rule" else GREY) for line in lines]
    shown += [font(f"<b>{text(remark)}</b>", colour, 10) for colour, remark in box.remarks]
    name = font(f"<b>{text(box.name)}</b>", style.ink_on(box.colour))
    return (
        f'<<table border="0" cellspacing="0" cellpadding="5"><tr>'
        f'<td bgcolor="{box.colour}" width="{name_width}">{name}</td>'
        f'<td align="left" balign="left" width="{width}">{"<br/>".join(shown)}</td></tr></table>>'
    )
