"""What a picture should show."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cpn_dt.model.findings import Finding
from cpn_dt.model.guards import Guard

MAX_RULES = 32


@dataclass(frozen=True)
class View:
    max_rules: int = MAX_RULES
    """The most boxes to draw. More rules than this are folded into groups."""
    where: Guard | None = None
    token: Any = None
    findings: tuple[Finding, ...] = ()
    hits: Mapping[str, int] | None = None
    fallbacks: int = 0
    as_tree: bool = False
