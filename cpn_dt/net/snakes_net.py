"""The structure as a `snakes.nets.PetriNet`. SNAKES has no hierarchy, so pages are inlined."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from itertools import islice
from types import CodeType
from typing import Any, NoReturn

from snakes import nets

from cpn_dt.model.ensemble import Ensemble
from cpn_dt.model.module import DEFAULT_TRANSITION, Model
from cpn_dt.model.pages import INPUT, OUTPUT, Page
from cpn_dt.net.python_guards import NAMES, PythonGuards
from cpn_dt.net.structure import ModulePage, Transition, structure
from cpn_dt.work import bulk, checkpoint


class Vector(dict[str, Any]):
    """An input as a token: values by feature name, None where missing. Do not change one."""

    __slots__ = ("_hash",)

    def __init__(self, values: dict[str, Any]) -> None:
        super().__init__(values)
        self._hash = hash(tuple(values.values()))

    def __hash__(self) -> int:  # type: ignore[override]
        return self._hash

    def __iter__(self) -> NoReturn:
        raise TypeError("use .items()")  # SNAKES takes anything iterable for several tokens.


class Guard(nets.Expression):  # type: ignore[misc]
    """An expression that is written and compiled when first needed: most never are."""

    _true = False

    def __init__(
        self, source: str | Callable[[], str], conjuncts: Callable[[], Iterable[CodeType]] = tuple
    ) -> None:
        self.__dict__.update(_source=source, _conjuncts=conjuncts, globals=nets.Evaluator())

    def bind(self, binding: nets.Substitution) -> nets.Token:
        return nets.Token(self.holds(binding._dict))

    def holds(self, scope: dict[str, Any]) -> Any:
        """Until all of its conjuncts have held once, they are tried alone: rules share them."""
        evaluate = self.globals
        if "_expr" not in self.__dict__:
            for conjunct in self._conjuncts():
                if not evaluate(conjunct, scope):
                    return False
        return evaluate(self._expr, scope)

    @cached_property
    def _str(self) -> str:
        source: str = self._source() if callable(self._source) else self._source
        return source

    @cached_property
    def _expr(self) -> CodeType:
        return compile(self._str, "<guard>", "eval")


class Variable(nets.Variable):  # type: ignore[misc]
    """Its flow skips the checks of the multiset's constructor, which dominate a firing."""

    def flow(self, binding: nets.Substitution) -> nets.MultiSet:
        return multiset({self.bind(binding).value: 1})


def multiset(counts: dict[Any, int]) -> nets.MultiSet:
    tokens = dict.__new__(nets.MultiSet)
    dict.update(tokens, counts)
    return tokens


def snakes_net(model: Model) -> nets.PetriNet:
    net = nets.PetriNet(model.name)
    for name, value in NAMES.items():
        net.globals[name] = value
    pages = structure(model)
    guards = PythonGuards(model.by_name)
    with bulk():
        if not isinstance(model, Ensemble) or pages.chain is None:
            net.add_place(nets.Place(INPUT))
            net.add_place(nets.Place(OUTPUT))
            _add_module(net, pages.modules[0], guards, "", INPUT, OUTPUT)
            return net
        net.globals["base"] = model.combiner.base
        net.globals["add_scores"] = model.add
        net.globals["decide"] = model.combiner.decide
        _add_chain(net, pages.chain, {page.name: page for page in pages.modules}, guards)
    return net


def _add_chain(
    net: nets.PetriNet, chain: Page, modules: dict[str, ModulePage], guards: PythonGuards
) -> None:
    for place in chain.places:
        net.add_place(nets.Place(place.name, [()] if place.marked else []))
    for step in chain.steps:
        if step.subpage:
            ports = step.inputs[0].place, step.outputs[0].place
            _add_module(net, modules[step.subpage], guards, f"{step.subpage}_", *ports)
            continue
        net.add_transition(nets.Transition(step.name))
        for arc in step.inputs:
            net.add_input(arc.place, step.name, _pattern(arc.inscription))
        for arc in step.outputs:
            net.add_output(arc.place, step.name, nets.Expression(arc.inscription))


def _pattern(inscription: str) -> nets.ArcAnnotation:
    if inscription == "()":
        return nets.Value(())
    variables = [nets.Variable(name) for name in inscription.strip("()").split(", ")]
    return nets.Tuple(variables) if len(variables) > 1 else variables[0]


def _add_module(
    net: nets.PetriNet, page: ModulePage, guards: PythonGuards, prefix: str, take: str, give: str
) -> None:
    rules = page.module.by_rank
    plain = [
        Guard(partial(guards.source, rule.guard), partial(guards.compiled, rule.guard))
        for rule in rules
    ]
    rivals: list[list[Guard]] = [[] for _ in page.rivalries]

    def holding(among: Iterator[Guard], x: Vector) -> bool:
        scope = {"x": x}
        return any(guard.holds(scope) for guard in among)

    net.globals[f"{prefix}covered"] = lambda x: holding(iter(plain), x)
    net.globals[f"{prefix}outranked"] = lambda x, rivalry, seat: holding(
        islice(rivals[rivalry], seat - 1), x
    )

    def exclusive(transition: Transition) -> str:
        own = guards.source(transition.rule.guard, nested=True)
        return f"{own} and not {prefix}outranked(x, {transition.rivalry}, {transition.seat})"

    def add(name: str, guard: Guard, decision: Any) -> None:
        checkpoint()
        net.add_transition(nets.Transition(prefix + name, guard))
        net.add_input(take, prefix + name, x)
        net.add_output(give, prefix + name, nets.Value(decision))

    x = Variable("x")
    for transition, guard in zip(page.transitions, plain, strict=True):
        if transition.rivalry is not None:
            rivals[transition.rivalry].append(guard)
        own = guard
        if transition.seat > 1:
            guard.globals.attach(net.globals)
            own = Guard(
                partial(exclusive, transition), partial(guards.compiled, transition.rule.guard)
            )
        add(transition.name, own, transition.rule.decision)
    add(DEFAULT_TRANSITION, Guard(f"not {prefix}covered(x)"), page.module.default)
