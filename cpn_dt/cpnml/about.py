"""What a `.cpn` file says about itself, in an ML value that CPN Tools keeps when it saves.

It holds only what the net cannot: original names, domains, costs and the policy. Guards and
decisions are always read from the net.
"""

import json
from dataclasses import asdict
from typing import Any

from cpn_dt.cpnml.colours import NET_FORMAT
from cpn_dt.cpnml.literals import string
from cpn_dt.model.ensemble import Ensemble
from cpn_dt.model.module import Model, Module
from cpn_dt.model.notation import describe_type

NAME = "cpn_dt_about"
_PIECE = 200


def about_model(model: Model, fields: dict[str, str], modules: list[dict[str, Any]]) -> str:
    about: dict[str, Any] = {
        "format": NET_FORMAT,
        "name": model.name,
        "outputs": model.outputs,
        "features": [
            {"name": f.name, "type": describe_type(f), "cost": f.cost, "field": fields.get(f.name)}
            | ({} if f.origin == "declared" else {"origin": f.origin})
            for f in model.features
        ],
        "modules": modules,
    }
    if isinstance(model, Ensemble):
        about |= {"columns": model.columns, "combiner": asdict(model.combiner)}
    text = json.dumps(about)
    pieces = (string(text[at : at + _PIECE]) for at in range(0, len(text), _PIECE))
    return f"val {NAME} =\n  [" + ",\n   ".join(pieces) + "];"


def about_module(module: Module, page: str, renamed: dict[str, str]) -> dict[str, Any]:
    return {
        "page": page,
        "name": module.name,
        "outputs": module.outputs,
        "policy": module.policy,
        "priority": module.priority,
        "else": module.has_else,
        "rules": renamed,
        # The page lists rules by rank.
        "order": [rule.name for rule in module.rules] if module.policy == "priority" else None,
    }
