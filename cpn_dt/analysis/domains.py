"""How two declarations of one feature differ, and what they share."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from cpn_dt.errors import Error
from cpn_dt.model.features import Feature
from cpn_dt.model.rounding import round_key
from cpn_dt.model.values import PRESENT

_LISTED = ("category", "boolean")


def shared_domain(old: Feature, new: Feature) -> Feature | None:
    """The feature that takes just the values that both take; None if there are none."""
    narrow, wide = sorted((old, new), key=lambda f: (f.kind not in _LISTED, f.kind != "integer"))
    try:
        if narrow.kind not in _LISTED:
            limits = narrow.convert(wide.limits, wide)
            return replace(narrow, limits=narrow.limits & limits)
        values = [v for v in narrow.members(narrow.domain) if wide.holds(v, wide.domain)]
        return Feature(old.name, "category", categories=tuple(values))
    except Error:
        return None


def same_domain(old: Feature, new: Feature) -> bool:
    if old.kind == new.kind != "category":
        return old.domain == new.domain
    listed = old.kind in _LISTED or new.kind in _LISTED
    return listed and only_in(old, new) is None and only_in(new, old) is None


def only_in(feature: Feature, other: Feature) -> Any:
    """A value that `feature` takes and `other` does not, or None if none is found."""
    return next((v for v in _trials(feature, other) if not other.holds(v, other.domain)), None)


def _trials(feature: Feature, other: Feature) -> Iterator[Any]:
    if feature.kind in _LISTED:
        yield from feature.members(feature.domain)
        return
    with suppress(Error):
        key = round_key(feature, PRESENT - feature.convert(other.domain, other))
        if key is not None:
            yield feature.value(key)
    yield feature.value(key := round_key(feature, PRESENT))
    if feature.kind == "real":
        yield from (value for value in (key + 0.5, key - 0.5) if value in feature.domain)
