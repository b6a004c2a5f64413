"""The pages of a model's net."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cpn_dt.model.ensemble import Ensemble, require_module
from cpn_dt.model.identifiers import transition_names
from cpn_dt.model.module import Model, Module, Rule, per_model
from cpn_dt.model.pages import INPUT, OUTPUT, Page, Place, chain_page, top_page


class Transition(NamedTuple):
    """Takes `x` from the In port if the rule holds and no earlier rival does."""

    name: str
    rule: Rule
    rivalry: int | None
    """Which of the page's rivalries it is in, if any."""
    seat: int
    """Its place in that rivalry, from 1."""


@dataclass(frozen=True)
class ModulePage:
    """s_DT: two ports, a transition for each rule by rank, and `T_default`."""

    name: str
    module: Module
    colour: str

    @property
    def places(self) -> tuple[Place, Place]:
        return Place(INPUT, "VEC", "In"), Place(OUTPUT, self.colour, "Out")

    @cached_property
    def transitions(self) -> list[Transition]:
        rules = self.module.by_rank
        names = transition_names(rule.name for rule in rules)
        if self.module.policy == "unique":
            return [Transition(n, rule, None, 0) for n, rule in zip(names, rules, strict=True)]
        seats: dict[Hashable, list[int]] = {}
        transitions = []
        for name, rule in zip(names, rules, strict=True):
            seat = seats.setdefault(self.module.rivalry(rule), [len(seats), 0])
            seat[1] += 1
            transitions.append(Transition(name, rule, seat[0], seat[1]))
        return transitions

    @cached_property
    def rivalries(self) -> list[list[Rule]]:
        """Groups of rules in which only the first that holds may fire."""
        groups: dict[int, list[Rule]] = {}
        for transition in self.transitions:
            if transition.rivalry is not None:
                groups.setdefault(transition.rivalry, []).append(transition.rule)
        return list(groups.values())


@dataclass(frozen=True)
class Structure:
    top: Page
    chain: Page | None
    """In an ensemble, the page that runs the modules in turn."""
    modules: tuple[ModulePage, ...]


@per_model
def structure(model: Model) -> Structure:
    if not isinstance(model, Ensemble):
        page = ModulePage("s_DT", require_module(model, "build a net of"), "CLASS")
        return Structure(top_page(page.name), None, (page,))
    pages = tuple(
        ModulePage(f"s_DT_{number}", module, "SCORES")
        for number, module in enumerate(model.modules, 1)
    )
    chain = chain_page([page.name for page in pages], model.columns)
    return Structure(top_page(chain.name), chain, pages)
