"""Writing a model in the format that a file's extension names."""

from pathlib import Path
from typing import Any

from cpn_dt.errors import Error, located
from cpn_dt.files import PathLike, writing
from cpn_dt.model.ensemble import require_module, require_runnable
from cpn_dt.model.module import Model
from cpn_dt.writers.diagram.view import View

PICTURES = (".svg", ".png", ".pdf", ".dot")
EXPORTS = (".cpn", ".rules")


def save(model: Model, path: PathLike, *, inputs: Any = None, view: View | None = None) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in (*EXPORTS, *PICTURES):
        raise Error(
            f"{path}: cannot write this format; end the name in one of {' '.join((*EXPORTS, *PICTURES))}"
        )
    if suffix in EXPORTS:
        require_runnable(model, "export")
    with writing(path, [model.source.resolved]) as stream, located(path):
        if suffix == ".cpn":
            from cpn_dt.writers.cpn.document import write_cpn

            write_cpn(
                model,
                stream,
                [model.values(model.point(row)) for row in (() if inputs is None else inputs)],
            )
        elif suffix == ".rules":
            from cpn_dt.writers.rules import write_rules

            write_rules(require_module(model, "export"), stream)
        else:
            from cpn_dt.writers.diagram.render import picture

            stream.write(picture(model, view or View(), suffix[1:]))
