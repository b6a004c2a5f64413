"""Numbers and dates as spreadsheets in different countries save them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from cpn_dt.model.temporal import Ambiguous

_SPACES = " \u00a0\u202f'’"
MARKED_NUMBER = re.compile(
    rf"(?<![\w.,:/])[0-9]+(?:[.,][0-9]+|[{_SPACES}][0-9]{{3}}(?![0-9]))+(?![0-9:/]|[.,][0-9])"
)
_GROUPED = {
    mark: re.compile(rf"[1-9][0-9]{{0,2}}(?:[{mark}{_SPACES}][0-9]{{3}})+") for mark in ".,"
}
_OTHER = {".": ",", ",": "."}
_DAY_AND_MONTH = re.compile(r"\b([0-9]{1,2})([/-])([0-9]{1,2})\2([0-9]{4})\b")


def readings(number: str) -> dict[str, str]:
    """For each decimal mark with which `number` makes sense, the number in plain form."""
    found = {}
    for mark, other in _OTHER.items():
        whole, _, fraction = number.partition(mark)
        if (whole.isdigit() or _GROUPED[other].fullmatch(whole)) and (
            fraction.isdigit() or mark not in number
        ):
            found[mark] = re.sub(r"\D", "", whole) + ("." + fraction if fraction else "")
    return found


@dataclass(frozen=True)
class Spelling:
    """What a file's own cells show of how it writes numbers and dates. None where they do not."""

    decimal: str | None = "."
    day_first: bool | None = None

    def number(self, text: str) -> str:
        """A match of MARKED_NUMBER in plain form."""
        options = readings(text)
        if self.decimal in options:
            return options[self.decimal]
        if self.decimal and options:
            raise Ambiguous(f"other numbers here use {self.decimal!r} as the decimal mark")
        if len(set(options.values())) > 1:
            raise Ambiguous(
                f"it may be {' or '.join(options.values())}; drop thousands separators, "
                f"or add a 0 to the decimals"
            )
        return next(iter(options.values()), text)

    def dates(self, text: str) -> str:
        if self.day_first is None:
            return text
        day, month = (1, 3) if self.day_first else (3, 1)
        return _DAY_AND_MONTH.sub(lambda m: f"{m[4]}-{int(m[month]):02}-{int(m[day]):02}", text)


def spelling_of(cells: Iterable[str], delimiter: str) -> Spelling:
    marks, orders, commas = set[str](), set[bool](), False
    for cell in cells:
        for number in MARKED_NUMBER.findall(cell):
            commas |= "," in number
            if len(options := readings(number)) == 1:
                marks |= options.keys()
        for first, _, second, _ in _DAY_AND_MONTH.findall(cell):
            if (int(first) > 12) != (int(second) > 12):
                orders.add(int(first) > 12)
    # Semicolons are what spreadsheets write where the comma is the decimal mark.
    usual = None if commas or delimiter == ";" else "."
    decimal = "." if "." in marks else marks.pop() if marks else usual
    return Spelling(decimal, orders.pop() if len(orders) == 1 else None)
