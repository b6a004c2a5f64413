"""Values as CPN ML literals that the simulator reads exactly."""

import sys
from typing import Any

from cpn_dt.errors import Error

# `@+` is taken for a time delay even in a string, and comment marks and markup are best avoided.
_BYTES = [
    chr(code) if 32 <= code < 127 and chr(code) not in '"\\@<>&*' else f"\\{code:03}"
    for code in range(256)
]
_BYTES[ord('"')], _BYTES[ord("\\")] = '\\"', "\\\\"


def real(value: float) -> str:
    """Seventeen digits, since the compiler rounds some shorter forms to the wrong float."""
    if value and abs(value) < sys.float_info.min:
        raise Error(f"CPN Tools cannot hold the subnormal number {value!r}; use 0 in its place")
    text = f"{value:.17g}"
    if "e" in text:
        text = text.replace("e+", "e").replace("e", "E")
    elif "." not in text:
        text += ".0"
    return text.replace("-", "~")


def string(text: str) -> str:
    """Strings are bytes there, so text is written as UTF-8."""
    return '"' + "".join([_BYTES[code] for code in text.encode("utf-8", "surrogatepass")]) + '"'


def literal(value: Any) -> str:
    if isinstance(value, float):
        return real(value)
    if isinstance(value, str):
        return string(value)
    return str(value).lower().replace("-", "~")
