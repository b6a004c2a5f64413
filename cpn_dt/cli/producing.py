"""The commands `build`, `export` and `draw`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import cpn_dt
from cpn_dt.cli.auditing import STATUSES, print_report
from cpn_dt.cli.options import (
    Json,
    MaxFindings,
    ModelPath,
    Reading,
    TimeLimit,
)
from cpn_dt.cli.terminal import graphviz_hushed, say_json
from cpn_dt.files import refuse_overwrite
from cpn_dt.writers.diagram.view import View

_NOTICEABLE_SECONDS = 30


def build(
    path: ModelPath,
    reading: Reading,
    folder: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="Where to write.")
    ] = Path(),
    time_limit: TimeLimit = None,
    max_findings: MaxFindings = 20,
    as_json: Json = False,
) -> int:
    """Audit a model, and write its CPN Tools file and diagram."""
    model = cpn_dt.load(path, **reading)
    files = [folder / f"{path.stem}{suffix}" for suffix in (".cpn", ".svg")]
    for file in files:
        refuse_overwrite(file, [path])
    report = cpn_dt.audit(model, time_limit=time_limit, max_findings=max_findings)
    for file in files:
        with graphviz_hushed():
            cpn_dt.save(model, file, view=View(findings=report.findings))
    say_json(report.to_dict()) if as_json else print_report(report, str(path))
    return STATUSES[report.verdict]
