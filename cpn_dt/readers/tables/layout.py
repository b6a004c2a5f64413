"""Finding the table in a grid: its header, its rules, and what each column is for."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import zip_longest

from cpn_dt.errors import Error, listing, suggestion
from cpn_dt.readers.options import Options
from cpn_dt.readers.tables.grids import Grid
from cpn_dt.readers.tables.table import HIT_POLICIES

_RULE_HEADERS = re.compile(
    r"|#|(?:rules?|no|nr|id)\.?|rule[ _-]?(?:id|name|no\.?|number|#)", re.IGNORECASE
)
_RULE_LABEL = re.compile(r"(?:rule|r)[ _]?[0-9]+|else", re.IGNORECASE)
_REMARKS = re.compile(r"|(?:annotation|comment|description|note|reference|remark)s?", re.IGNORECASE)
_TEST = re.compile(r"-|[<>≤≥≠=].*|[\[(].*\.\..*|not ?\(.*")
_TEST_OR_NUMBER = re.compile(rf"{_TEST.pattern}|[-+]?[0-9][0-9.,]*")
_STUBS = re.compile(r"conditions?|actions?", re.IGNORECASE)
_MARKS, _BLANKS = {"X", "x", "✓", "✔"}, {"", "-"}


@dataclass
class Column:
    name: str
    cells: list[str]
    allowed: str = ""
    kind: str = ""
    role: str = ""


@dataclass
class Layout:
    places: list[str]
    inputs: list[Column] = field(default_factory=list)
    outputs: list[Column] = field(default_factory=list)
    labels: list[str] | None = None
    hit_policy: str = "unique"
    notes: list[str] = field(default_factory=list)


def holds_a_table(grid: Grid) -> bool:
    """False for an empty sheet, a sheet of notes, and the two that pyDMNrules adds."""
    rows = [filled for row in grid.rows if (filled := list(filter(None, row)))]
    helper = any("Business Concept" in row or "Execute Decision Tables" in row for row in rows[:3])
    return any(len(row) > 1 for row in rows) and not helper


def layout_of(grid: Grid, options: Options) -> Layout:
    if any(cell.startswith(("RuleSet", "RuleTable")) for row in grid.rows[:20] for cell in row):
        raise Error("this is a Drools rule template, whose cells are code; save the rules as DMN")
    numbered = _without_titles(grid, options.transpose)
    places = [f"row {number + 1}" for number, _ in numbered]
    rows = [row for _, row in numbered]
    if options.transpose:
        turned = [
            (at, list(cells)) for at, cells in enumerate(zip(*rows, strict=True)) if any(cells)
        ]
        places, rows = [f"column {_letters(at)}" for at, _ in turned], [row for _, row in turned]
    places = [place if grid.delimiter else f"sheet {grid.name!r}, {place}" for place in places]
    columns = [Column(" ".join(head.split()), cells) for head, *cells in zip(*rows, strict=True)]
    columns = [column for column in columns if column.name or any(column.cells)]
    layout = Layout(places[1:])
    if (
        {"input", "output"} <= {column.name.lower() for column in columns}
        and len(rows) > 4
        and _camunda_policy(columns)
    ):
        _read_camunda_header(columns, layout)
    elif any(_TEST_OR_NUMBER.fullmatch(column.name) for column in columns):
        raise Error(f"{places[0]} is not a header; add a row that names the columns")
    else:
        _read_first_column(columns, layout, options)
    _assign_roles(columns, layout, options)
    if not layout.places:
        raise Error("the table has a header but no rules; add a row for each")
    return layout


def _without_titles(grid: Grid, transposed: bool) -> list[tuple[int, list[str]]]:
    """The rows from the header on, equally wide, with merged cells filled in."""
    rows = [list(row) for row in zip(*zip_longest(*grid.rows, fillvalue=""), strict=True)]
    kept = [
        at
        for at, row in enumerate(rows)
        if any(row) and not (re.match(r"#.|sep=", row[0]) and not any(row[1:]))
    ]
    filled = [sum(map(bool, rows[at])) for at in kept]
    if max(filled, default=0) < 2:
        raise Error("no row has two cells; separate columns with commas, semicolons or tabs")
    titles = 0
    while filled[titles] < 2 or (
        not transposed and _is_title(rows, kept[titles:], filled[titles:])
    ):
        titles += 1
    kept = kept[titles:]
    for (top, left), (bottom, right) in grid.merged:
        for row in rows[top + (top == kept[0]) * len(rows) : bottom + 1] if top >= kept[0] else ():
            row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])
    if grid.delimiter and not transposed:
        _refuse_ragged(grid, kept)
    return [(at, rows[at]) for at in kept]


def _is_title(rows: list[list[str]], kept: list[int], filled: list[int]) -> bool:
    """Whether a row of a few cells stands above a much fuller one that can be the header."""
    for at, count in zip(kept[1:6], filled[1:6], strict=False):
        if count >= 2 * filled[0] or (
            count > filled[0] and at > kept[0] + 1 and not any(rows[at - 1])
        ):
            return not any(map(_TEST_OR_NUMBER.fullmatch, rows[at]))
        if count > filled[0]:
            break
    return False


def _refuse_ragged(grid: Grid, kept: list[int]) -> None:
    width = len(grid.rows[kept[0]])
    for at in kept:
        if any(grid.rows[at][width:]):
            raise Error(
                f"row {at + 1} has more cells than the header; "
                f"quote cells that hold {grid.delimiter!r}"
            )


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(65 + column % 26)


def _camunda_policy(columns: list[Column]) -> bool:
    return not columns[0].name and columns[0].cells[3].upper() in HIT_POLICIES


def _drop_rules(columns: list[Column], layout: Layout, count: int) -> None:
    del layout.places[:count]
    for column in columns:
        del column.cells[:count]


def _read_camunda_header(columns: list[Column], layout: Layout) -> None:
    """Five rows: the role, a label, the language, the expression, and the type."""
    layout.hit_policy = HIT_POLICIES[columns.pop(0).cells[3].upper()]
    columns[:] = [column for column in columns if column.name]
    for column in columns:
        label, language, expression, column.kind = column.cells[:4]
        plain = language.lower() in ("", "expression", "feel")
        column.role, column.name = (
            column.name.lower(),
            (expression if plain else label) or label or expression,
        )
    _drop_rules(columns, layout, 4)


def _read_first_column(columns: list[Column], layout: Layout, options: Options) -> None:
    """It may hold the rules' numbers or names, under the hit policy."""
    name, cells = columns[0].name, columns[0].cells
    counted = [cell for cell in cells if cell and cell.lower() != "else"]
    counting = bool(counted) and counted == [str(k) for k in range(1, len(counted) + 1)]
    headed = name.upper() in HIT_POLICIES and counting and len(columns) > 2
    labelled = (
        bool(counted) and all(map(_RULE_LABEL.fullmatch, cells)) and name not in options.types
    )
    named = _RULE_HEADERS.fullmatch(name) or (options.transpose and _STUBS.fullmatch(name))
    if labelled and not (named or options.transpose):
        raise Error(
            f"the column {name!r} may hold rule names or values; "
            f"head it 'Rule', or pass --type '{name}=text'"
        )
    distinct = len(set(counted)) == len(counted) and not any(map(_TEST.fullmatch, cells))
    if not (headed or labelled or (named and distinct)):
        return
    if headed:
        layout.hit_policy = HIT_POLICIES[name.upper()]
        layout.notes.append(f"The corner cell {name!r} was read as the hit policy.")
        if not cells[0]:
            for column in columns:
                column.allowed = column.cells[0]
            _drop_rules(columns, layout, 1)
    elif name:
        layout.notes.append(f"The column {name!r} was read as the rules' names.")
    layout.labels = columns.pop(0).cells


def _assign_roles(columns: list[Column], layout: Layout, options: Options) -> None:
    chosen = [_named(columns, name) for name in options.decision]
    chosen = chosen or [column for column in columns if column.role == "output"]
    remarks = []
    while len(columns) > 2 and _REMARKS.fullmatch(columns[-1].name) and columns[-1] not in chosen:
        if not columns[-1].name and all(columns[-1].cells):
            break  # It may be the decision, under a title that was taken for the header.
        remarks.append(columns.pop().name)
    if remarks:
        layout.notes.append(f"Read as remarks, not rules: {listing(map(repr, remarks[::-1]))}.")
    columns = [
        column for column in columns if any(column.cells) or not _STUBS.fullmatch(column.name)
    ]
    for name, count in Counter(column.name for column in columns).items():
        if not name:
            raise Error(
                "a column has cells but no name; name it, or delete what stands above the header"
            )
        if count > 1 and name == columns[-1].name:
            raise Error(f"{count} columns are named {name!r}; give each its own name")
    actions: list[Column] = []
    while (
        not chosen
        and len(actions) + 1 < len(columns)
        and set(columns[-1 - len(actions)].cells) <= _MARKS | _BLANKS
        and not _MARKS.isdisjoint(columns[-1 - len(actions)].cells)
    ):
        actions.insert(0, columns[-1 - len(actions)])
    chosen = chosen or actions or columns[-1:]
    layout.inputs = [column for column in columns if column not in chosen]
    layout.outputs = _from_marks(actions) if actions else chosen


def _named(columns: list[Column], name: str) -> Column:
    for same in (str, str.casefold):
        if found := [column for column in columns if same(column.name) == same(name)]:
            return found[0]
    raise Error(f"there is no column {name!r}; {suggestion(name, (c.name for c in columns))}")


def _from_marks(actions: list[Column]) -> list[Column]:
    """The action that each rule marks; or, if some mark several or none, a boolean for each."""
    marked = [
        [a.name for a, cell in zip(actions, row, strict=True) if cell in _MARKS]
        for row in zip(*(a.cells for a in actions), strict=True)
    ]
    if all(len(names) == 1 for names in marked):
        return [Column("decision", [names[0] for names in marked], kind="string")]
    return [Column(a.name, [str(cell in _MARKS) for cell in a.cells]) for a in actions]
