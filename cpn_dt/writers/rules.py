"""The writer of `.rules` files."""

from collections.abc import Iterator
from typing import BinaryIO

from cpn_dt.model.features import Feature
from cpn_dt.model.module import Module
from cpn_dt.model.notation import RULES_FORMAT, describe_type, describer, spell, spell_text


def write_rules(module: Module, stream: BinaryIO) -> None:
    stream.writelines(f"{line}\n".encode() for line in rule_lines(module))


def rule_lines(module: Module) -> Iterator[str]:
    yield f"format {RULES_FORMAT}"
    yield f"policy {module.policy} {', '.join(map(spell, module.priority))}".rstrip()
    if module.outputs != ("decision",):
        yield "outputs " + ", ".join(map(spell_text, module.outputs))
    if module.default is not None and not module.has_else:
        yield f"default {spell(module.default)}"
    yield ""
    yield from map(_declaration, module.features)
    yield ""
    describe = describer(module.by_name)
    for position, (name, guard, decision) in enumerate(module.rules, 1):
        label = "" if name == f"r{position}" else f"{spell_text(name)}: "
        yield f"{label}{describe(guard)} -> {spell(decision)}"
    if module.has_else:
        yield f"else -> {spell(module.default)}"


def _declaration(feature: Feature) -> str:
    cost = "" if feature.cost == 1 else f", cost {feature.cost!r}"
    return f"feature {spell_text(feature.name)}: {describe_type(feature)}{cost}"
