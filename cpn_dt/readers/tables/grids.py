"""The cells of CSV files and workbooks, as text."""

import re
import zipfile
from collections import Counter
from dataclasses import dataclass
from datetime import date, time, timedelta
from typing import Any, BinaryIO

from cpn_dt.errors import Error
from cpn_dt.model import temporal
from cpn_dt.readers.delimited import delimiter_of, rows_of
from cpn_dt.readers.limits import check_unpacked_size

# A formula that failed, or whose result was never stored, would read as an empty cell: "any".
_NO_VALUE = re.compile(
    rb'<c [^>]*?r="([A-Z]+[0-9]+)"(?:[^>]*t="e"'
    rb'|(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>)'
)


@dataclass(frozen=True)
class Grid:
    name: str
    rows: list[list[str]]
    merged: list[tuple[tuple[int, int], tuple[int, int]]]
    delimiter: str = ""
    """Empty for a sheet of a workbook."""


def csv_grid(text: str, name: str) -> Grid:
    delimiter = delimiter_of(text, _regularity)
    rows = [[cell.strip() for cell in row] for row in rows_of(text, delimiter)]
    return Grid(name, rows, [], delimiter)


def _regularity(rows: list[list[str]]) -> tuple[int, int]:
    """How many rows have the commonest width above 1, and that width."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def workbook_grids(stream: BinaryIO) -> list[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(stream):
        _check_archive(zipfile.ZipFile(stream))
    stream.seek(0)
    try:
        workbook = CalamineWorkbook.from_filelike(stream)
        sheets = [
            workbook.get_sheet_by_name(name, load_merged_cells=True)
            for name in workbook.sheet_names
        ]
        return [
            Grid(
                sheet.name,
                [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)],
                sheet.merged_cell_ranges or [],
            )
            for sheet in sheets
        ]
    except CalamineError as error:
        raise Error(
            f"this is not a workbook that can be read ({error}); save it as .xlsx"
        ) from None


def _check_archive(archive: zipfile.ZipFile) -> None:
    check_unpacked_size(archive)
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and (found := _NO_VALUE.search(archive.read(name))):
            raise Error(
                f"{name.rpartition('/')[2].removesuffix('.xml')}, cell {found[1].decode()}: "
                f"the formula has no value; correct it and save the workbook again"
            )


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, date | time | timedelta):
        return temporal.spell(value)
    # The exponent keeps a true number from being taken for one with a thousands separator.
    text = str(value).lower().removesuffix(".0")
    return text + "e0" if re.fullmatch(r"-?[0-9]+\.[0-9]{3}", text) else text
