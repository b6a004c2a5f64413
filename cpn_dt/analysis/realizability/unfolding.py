"""The tree G(S): what Algorithm 1 does on every input."""

from cpn_dt.analysis.realizability.strategies import Inquiry, algorithm_1
from cpn_dt.analysis.realizability.system import restricted
from cpn_dt.errors import Error
from cpn_dt.model.ensemble import require_module
from cpn_dt.model.guards import Condition, conjunction, region_guard
from cpn_dt.model.module import Model, Module, Rule, Source
from cpn_dt.model.rounding import round_key
from cpn_dt.space.classes import classes_of

MAX_LEAVES = 10_000


def realizability_tree(model: Model, max_leaves: int = MAX_LEAVES) -> Module:
    """G(S) as a module that decides 1 where some rule holds, and 0 elsewhere.

    >>> import cpn_dt
    >>> cpn_dt.realizability_tree(cpn_dt.load("models/U_3.rules"))
    <Module 'G(U_3)': 40 rules, policy unique>
    """
    system = restricted(require_module(model, "unfold"))
    branches = [
        [
            (Condition(axis.feature.name, values), round_key(axis.feature, values))
            for values in axis.sets
        ]
        for axis in classes_of(system.features, map(region_guard, system.terms))
    ]
    rules: list[Rule] = []
    pending: list[tuple[Inquiry, list[int], tuple[Condition, ...]]] = [(Inquiry(system), [], ())]
    while pending:
        inquiry, batch, path = pending.pop()
        if not batch and inquiry.settled:
            rules.append(
                Rule(f"r{len(rules) + 1}", conjunction(path), int(inquiry.realized is not None))
            )
            continue
        feature, *batch = batch or algorithm_1(inquiry)
        for test, key in reversed(branches[feature]):
            pending.append((inquiry.supposing(feature, key), batch, (*path, test)))
        if len(rules) + len(pending) > max_leaves:
            raise Error(
                f"the tree has more than {max_leaves:,} leaves; raise the limit, "
                f"or use realize, which builds no tree"
            )
    source = Source(resolved=model.source.resolved)
    return Module(
        name=f"G({model.name})", features=model.features, rules=tuple(rules), source=source
    )
