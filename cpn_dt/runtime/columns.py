"""Finding a model's features among the columns of some data."""

import re
from collections.abc import Collection, Sequence

from cpn_dt.errors import Error, suggestion
from cpn_dt.model.module import Model


def loosely(name: object) -> str:
    """A name without its letter case and spacing. LightGBM turns spaces into underscores."""
    return re.sub(r"[\s_]+", " ", str(name)).strip().casefold()


def match_columns(model: Model, names: Sequence[object], absent: Collection[str]) -> dict[str, int]:
    """For each feature that is there, its column. One that is needed must be there or `absent`."""
    for name in absent:
        model.feature(name)
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for at, name in enumerate(map(str, names)):
        exact.setdefault(name, []).append(at)
        if name not in model.by_name:
            loose.setdefault(loosely(name), []).append(at)
    found = {}
    for name in model.by_name:
        if name not in absent and (places := exact.get(name) or loose.get(loosely(name))):
            if len(places) > 1:
                raise Error(f"{len(places)} columns are named {name!r}; keep one")
            found[name] = places[0]
    for feature in model.used:
        if feature.name not in found and feature.name not in absent:
            spare = [name for at, name in enumerate(names) if at not in found.values()]
            hint = f"; {suggestion(feature.name, spare)}" if spare else ""
            raise Error(
                f"there is no column {feature.name!r}{hint} "
                f"(if it is missing in every row, say so with --absent, or absent=[...])"
            )
    return found
