"""Replayed rows as CSV or Parquet: the input's own columns, and then ours."""

import csv
import io
import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from cpn_dt.errors import Error
from cpn_dt.model.ensemble import Collect, Ensemble, as_scores
from cpn_dt.model.module import Model, Module, per_model
from cpn_dt.runtime.datafiles import Batch
from cpn_dt.runtime.encoding import Coded
from cpn_dt.runtime.outcomes import Replay

FORMATS = (".csv", ".tsv", ".parquet")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


@contextmanager
def row_writer(stream: BinaryIO, path: Path) -> Iterator[Callable[[Batch, Replay], None]]:
    suffix, writers = path.suffix.lower(), list[Any]()
    with ExitStack() as stack:

        def write(batch: Batch, result: Replay) -> None:
            table = batch.table
            for name, column in _added(result, None if suffix == ".parquet" else batch):
                while name in table.column_names:
                    name = "cpn_" + name
                table = table.append_column(name, column)
            if suffix != ".parquet":
                delimiter = "\t" if suffix == ".tsv" else batch.dialect.delimiter
                return _write_csv(stream, table, delimiter, batch.dialect.needs_mark)
            if not writers:
                from pyarrow.parquet import ParquetWriter

                writers.append(stack.enter_context(ParquetWriter(stream, table.schema)))
            return writers[0].write(table)

        yield write


def _write_csv(stream: BinaryIO, table: Any, delimiter: str, marked: bool) -> None:
    if not stream.tell():
        header = io.StringIO()
        csv.writer(header, delimiter=delimiter, lineterminator="\n").writerow(table.column_names)
        stream.write(header.getvalue().encode("utf-8-sig" if marked else "utf-8"))
    for quoting in ("none", "needed"):  # To Arrow, "needed" is around all text.
        try:
            sink = pa.BufferOutputStream()
            options = pyarrow.csv.WriteOptions(
                include_header=False, delimiter=delimiter, quoting_style=quoting
            )
            pyarrow.csv.write_csv(table, sink, options)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            continue
        stream.write(sink.getvalue())
        return
    raise Error("some column cannot be written as CSV; write .parquet")


def _added(result: Replay, text_of: Batch | None) -> Iterator[tuple[str, Any]]:
    """Our columns; as text for a CSV like `text_of`, or else typed."""
    model = result.model
    decided = result.coded_decisions
    if not isinstance(decided, Coded):
        decided = Coded(*np.unique(decided, return_inverse=True))
    values = np.asarray(decided.values).tolist()
    names = model.outputs if len(_types(model)) > 1 else ("decision",)
    for name, kind in zip(names, _types(model), strict=True):
        own = [value[name] if isinstance(value, dict) else value for value in values]
        yield _inert(name) if text_of else name, _column(Coded(own, decided.codes), kind, text_of)
    yield "status", _column(result.coded_statuses, str, text_of)
    forest = isinstance(model, Ensemble) and not isinstance(model.combiner, Collect)
    for name in ("missing",) if forest else ("rule", "missing"):
        lists = result.coded_rules if name == "rule" else result.coded_missing
        yield name, _column(Coded([" + ".join(v) for v in lists.values], lists.codes), str, text_of)


@per_model
def _types(model: Model) -> list[type]:
    """By output. The same for every batch, whichever decisions that one happens to hold."""
    if isinstance(model, Module):
        decisions = [model.default, *(rule.decision for rule in model.rules)]
    elif isinstance(combiner := model.combiner, Collect):  # type: ignore[attr-defined]
        decisions = {"list": [""], "count": [0]}.get(combiner.aggregation, combiner.decisions)  # type: ignore[assignment]
    else:
        decisions = list(combiner.classes or [combiner.base])
    rows = [as_scores(decision) for decision in decisions if decision is not None]
    types = [
        {type(v) if v is None or not isinstance(v, int) or abs(v) < 2**62 else str for v in column}
        - {type(None)}
        for column in zip(*rows, strict=True)
    ]
    return [own.pop() if len(own) == 1 else str for own in types] or [str]


def _column(coded: Coded, kind: type, text_of: Batch | None) -> Any:
    if text_of is None and kind in _TYPES:
        return pa.array(coded.values, _TYPES[kind]).take(coded.codes)
    comma = text_of is not None and text_of.dialect.spelling.decimal == ","

    def text(value: Any) -> str | None:
        if value is None or isinstance(value, str):
            return _inert(value) if text_of and value else value
        spelled = json.dumps(value, ensure_ascii=False)
        return spelled.replace(".", ",") if comma and isinstance(value, float) else spelled

    used, codes = _used(coded)
    return pa.array(map(text, used), pa.string()).take(codes)


def _used(coded: Coded) -> tuple[list[Any], Any]:
    occurring = np.bincount(coded.codes, minlength=len(coded.values)) > 0
    return [coded.values[at] for at in np.flatnonzero(occurring).tolist()], (
        np.cumsum(occurring) - 1
    )[coded.codes]


def _inert(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return "'" + text if text.lstrip(" ").startswith(_FORMULA_STARTS) else text
