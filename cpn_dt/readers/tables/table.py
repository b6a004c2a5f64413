"""A decision table of any source, and the model that it stands for."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from cpn_dt.errors import Error, located
from cpn_dt.model import temporal
from cpn_dt.model.ensemble import Collect, Ensemble
from cpn_dt.model.features import Feature
from cpn_dt.model.findings import Finding
from cpn_dt.model.guards import TRUE, Condition, Guard, conjoin, conjunction
from cpn_dt.model.module import POLICIES, Decision, Model, Module, Rule, Source, identity
from cpn_dt.model.notation import spell
from cpn_dt.readers.draft import Binder, Draft, tests_in
from cpn_dt.readers.options import Options
from cpn_dt.readers.tables.cells import NotConstant

HIT_POLICIES = {
    "U": "unique", "UNIQUE": "unique", "A": "any", "ANY": "any", "F": "first", "FIRST": "first",
    "P": "priority", "PRIORITY": "priority", "O": "output order", "OUTPUT ORDER": "output order",
    "C": "list", "COLLECT": "list", "R": "list", "RULE ORDER": "list",
    "C+": "sum", "COLLECT SUM": "sum", "C<": "min", "COLLECT MIN": "min",
    "C>": "max", "COLLECT MAX": "max", "C#": "count", "COLLECT COUNT": "count",
}  # fmt: skip

T = TypeVar("T")


@dataclass(frozen=True)
class Input:
    name: str
    cells: Sequence[str]
    parse: Callable[[str], Draft]
    kind: str | None = None
    allowed: Sequence[Draft] = ()
    """Tests that every value of the domain passes."""


@dataclass(frozen=True)
class Output:
    name: str
    values: Sequence[Any]
    allowed: Sequence[Any] | None = None
    """From the highest priority down."""
    default: Any = None


@dataclass(frozen=True)
class Table:
    name: str
    hit_policy: str
    inputs: list[Input]
    outputs: list[Output]
    places: dict[str, str]
    """Where each rule stands, by its name, in order."""
    has_else: bool = False
    notes: list[str] = field(default_factory=list)
    computed: list[str] = field(default_factory=list)
    """The output cells that are formulas."""


def models_of(readers: Sequence[tuple[str, Callable[[], Table]]], options: Options) -> list[Model]:
    """A model for each named table. One that cannot be analysed leaves the others alone."""
    models = []
    for name, read in readers:
        try:
            models.append(model_of(read(), options))
        except Error as error:
            if len(readers) == 1 and not isinstance(error, NotConstant):
                raise
            models.append(Model(name=name, features=(), source=Source(doubts=(str(error),))))
    return models


def model_of(table: Table, options: Options) -> Model:
    policy = options.policy[0] if options.policy else table.hit_policy
    if table.computed and policy not in ("unique", "first"):
        raise NotConstant(f"{table.computed[0]}, and hit policy {policy} depends on its value")
    features, guards = _guards(table, options)
    columns = [_labels([*output.values, output.default]) for output in table.outputs]
    *decisions, default = columns[0] if len(columns) == 1 else zip(*columns, strict=True)
    default = default if any(output.default is not None for output in table.outputs) else None
    rules = list(map(Rule, table.places, guards, decisions))
    source = Source(
        places=table.places,
        notes=tuple(table.notes),
        findings=tuple(_forbidden_outputs(table)),
        obstacles=tuple(f"{cell}; only constant outputs can be run" for cell in table.computed[:1]),
    )
    shared = {"name": table.name, "features": features, "source": source}
    outputs = tuple(output.name for output in table.outputs)
    order = options.policy[1] if options.policy else ()
    if policy in ("priority", "output order") and not order:
        ranks = _priorities(table, policy)
        ranked = [rules[at] for at in sorted(range(len(rules)), key=ranks.__getitem__)]
        order = tuple({identity(rule.decision): rule.decision for rule in ranked}.values())
        # Where different decisions tie, the earlier rule wins, which only a list can say.
        if policy == "output order" or len(set(ranks)) < len(order):
            rules, policy = ranked, "list" if policy == "output order" else "first"
    if policy not in POLICIES:
        return _multi_hit(rules, policy, default, outputs, shared)
    return Module(
        rules=tuple(rules),
        outputs=outputs,
        policy=policy,
        priority=order * (policy == "priority"),
        default=default,
        has_else=table.has_else or default is not None,
        **shared,  # type: ignore[arg-type]
    )


def each_distinct(
    column: str, cells: Sequence[str], places: Sequence[str], job: Callable[[str], T]
) -> dict[str, T]:
    """Do a job once for each distinct cell of a column. A refusal names the first such cell."""
    done = {}
    try:
        for text in dict.fromkeys(cells):
            done[text] = job(text)
    except Error:
        with located(f"{places[cells.index(text)]}, column {column!r}"):
            raise
    return done


def _guards(table: Table, options: Options) -> tuple[tuple[Feature, ...], list[Guard]]:
    places = list(table.places.values())
    binder = Binder([], options.types, lenient=True)
    columns = [_conditions(column, places, binder) for column in table.inputs]
    rows = zip(*columns, strict=True) if columns else [()] * len(places)
    join = conjunction if len(binder.features) == len(table.inputs) else conjoin
    return binder.features, [join(tuple(filter(None, row))) for row in rows]


def _conditions(column: Input, places: list[str], binder: Binder) -> list[Guard | None]:
    """A column's cells as conditions; None for those that test nothing."""
    drafts = each_distinct(column.name, column.cells, places, column.parse)
    binder.mention(column.name, _feature(column, drafts.values()))
    guards = each_distinct(
        column.name, column.cells, places, lambda text: binder.bind(drafts[text])
    )
    tests = {text: None if guard == TRUE else guard for text, guard in guards.items()}
    return list(map(tests.__getitem__, column.cells))


def _feature(column: Input, drafts: Iterable[Draft]) -> Feature | None:
    """The column's feature, if the table declares anything about it."""
    kind = column.kind
    constants = (c for draft in drafts for test in tests_in(draft) for c in test.constants)
    if kind == "text" and not all(isinstance(constant, str) for constant in constants):
        kind = None  # Modellers leave "string", their tool's default, on columns of numbers.
    binder = Binder([Feature(column.name, kind)] if kind else [], {})
    with located(f"the allowed values of {column.name!r}"):
        domain = conjoin([binder.bind(draft) for draft in column.allowed])
    if not isinstance(domain, Condition):
        return Feature(column.name, kind) if kind else None
    feature, limits = binder.features[0], domain.values.with_missing(False)
    if feature.kind == "text" and not limits.below:
        listed = (c for draft in column.allowed for test in tests_in(draft) for c in test.constants)
        return Feature(
            column.name,
            "category",
            categories=tuple(c for c in dict.fromkeys(listed) if c in limits),
        )
    return replace(feature, limits=limits, origin="declared")


def _labels(values: list[Any]) -> list[Decision]:
    """One type of number in a column. Dates and durations become their ISO text."""
    types = set(map(type, values))
    if types <= {str, bool, type(None), int} or types <= {str, bool, type(None), float}:
        return values
    return [
        float(value) if type(value) is int and float in types
        else value if value is None or isinstance(value, str | int | float)
        else temporal.spell(value)
        for value in values
    ]  # fmt: skip


def _forbidden_outputs(table: Table) -> list[Finding]:
    return [
        Finding(
            "wiring",
            "error",
            table.name,
            f"{name} gives {spell(value)}, which is not an allowed value of {output.name!r}",
            (name,),
            places=(place,),
        )
        for output in table.outputs
        if output.allowed and not table.computed
        for (name, place), value in zip(table.places.items(), output.values, strict=True)
        if value is not None and value not in output.allowed
    ]


def _priorities(table: Table, policy: str) -> list[tuple[int, ...]]:
    columns = [
        [
            output.allowed.index(v) if v in output.allowed else len(output.allowed)
            for v in output.values
        ]
        for output in table.outputs
        if output.allowed
    ]
    if not columns:
        raise Error(
            f"hit policy {policy} needs the output values listed in order of priority; "
            f"list them, or pass --policy 'priority a, b'"
        )
    return list(zip(*columns, strict=True))


def _multi_hit(
    rules: list[Rule],
    aggregation: str,
    default: Decision,
    outputs: tuple[str, ...],
    shared: dict[str, Any],
) -> Ensemble:
    decisions = tuple(rule.decision for rule in rules)
    if aggregation in ("sum", "min", "max") and not all(type(d) in (int, float) for d in decisions):
        raise Error(f"collect {aggregation} needs one output, with a number in every rule")
    source = Source(places=shared["source"].places)
    modules = tuple(
        Module(
            name=rule.name,
            features=shared["features"],
            rules=(rule._replace(decision=1.0),),
            default=0.0,
            has_else=True,
            source=source,
        )
        for rule in rules
    )
    return Ensemble(
        modules=modules,
        columns=tuple(range(len(rules))),
        combiner=Collect(decisions, aggregation, default),
        outputs=outputs if aggregation == "list" else outputs[:1],
        **shared,
    )
