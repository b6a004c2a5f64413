"""The ML that tells whether any rule holds, and which holds first.

There are no net priorities, which would starve the transitions of a surrounding net. The
functions come in chunks, because long chains overflow compilers.
"""

from collections.abc import Callable

CHUNK = 25


def covered(name: str, terms: list[str]) -> list[str]:
    """Declarations that end in `name`, which is true when one of the terms is."""
    return _nest(name, terms, lambda parts: "(" + ")\n  orelse (".join(parts or ["false"]) + ")")


def first_holding(name: str, guards: list[str]) -> list[str]:
    """Declarations that end in `name`: the number of the first guard that holds, or 0."""
    branches = [f"if {guard} then {seat}" for seat, guard in enumerate(guards, 1)]
    return _nest(
        name,
        branches,
        lambda parts: "\n  else ".join(parts) + "\n  else 0",
        lambda call: f"if {call} > 0 then {call}",
    )


def _nest(
    name: str,
    parts: list[str],
    body: Callable[[list[str]], str],
    as_part: Callable[[str], str] = str,
) -> list[str]:
    declarations: list[str] = []
    while len(parts) > CHUNK:
        calls = []
        for start in range(0, len(parts), CHUNK):
            helper = f"{name}_part{len(declarations) + 1}"
            declarations.append(
                f"fun {helper} (x : VEC) =\n  {body(parts[start : start + CHUNK])};"
            )
            calls.append(as_part(f"{helper} x"))
        parts = calls
    return [*declarations, f"fun {name} (x : VEC) =\n  {body(parts)};"]
