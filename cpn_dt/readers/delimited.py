"""The rows of a CSV or TSV file, whatever its separator."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice

from cpn_dt.errors import Error

DELIMITERS = ",;\t|"
_SAMPLE_ROWS = 200


def rows_of(text: str, delimiter: str) -> Iterator[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        yield from reader
    except csv.Error as error:
        raise Error(
            f"line {reader.line_num}: {error}; look for a quotation mark left open"
        ) from None


def delimiter_of(text: str, merit: Callable[[list[list[str]]], object]) -> str:
    """The separator that the file names, or else the one that gives its first rows most merit."""
    if named := re.match(r'"?sep=(.)"?\s*[\r\n]', text):
        return named[1]
    sample = text[:100_000]
    return max(DELIMITERS, key=lambda d: merit(list(islice(rows_of(sample, d), _SAMPLE_ROWS))))  # type: ignore[arg-type,return-value]
