"""Users' names as the identifiers of a net."""

import re
import unicodedata
from collections.abc import Iterable

from cpn_dt.model.module import DEFAULT_TRANSITION

_NUMBERED = re.compile(r"r[0-9]+")
_NOT_IDENTIFIER = re.compile(r"[^A-Za-z0-9]+")


def transition_names(rules: Iterable[str]) -> list[str]:
    stems = ["rule_" + name[1:] if _NUMBERED.fullmatch(name) else _stem(name) for name in rules]
    return _distinct("T_", stems, {DEFAULT_TRANSITION})


def rule_name(transition: str) -> str:
    """The name of the rule that a transition stands for, unless the file gives another."""
    name = transition.removeprefix("T_")
    return "r" + name[5:] if name.startswith("rule_") and name[5:].isdigit() else name


def output_fields(outputs: Iterable[str]) -> list[str]:
    return identifiers("o_", outputs)


def identifiers(prefix: str, names: Iterable[str]) -> list[str]:
    """Distinct ASCII identifiers that resemble `names`. The prefix keeps them off keywords."""
    return _distinct(prefix, [_stem(name) for name in names], set())


def _stem(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name.replace("ß", "ss"))
    plain = "".join(c for c in plain if not unicodedata.combining(c))
    return _NOT_IDENTIFIER.sub("_", plain).strip("_")[:40].rstrip("_") or "x"


def _distinct(prefix: str, stems: list[str], taken: set[str]) -> list[str]:
    names = []
    tried: dict[str, int] = {}
    for stem in stems:
        name = prefix + stem
        while name in taken:
            tried[stem] = tried.get(stem, 1) + 1
            name = f"{prefix}{stem}_{tried[stem]}"
        taken.add(name)
        names.append(name)
    return names
