"""The report's facts, put into its template."""

from itertools import islice
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from cpn_dt.analysis.audit import Report
from cpn_dt.model.ensemble import Collect, Ensemble, modules_of
from cpn_dt.model.module import Model, Module
from cpn_dt.model.notation import describer, printable, spell
from cpn_dt.runtime.summary import Summary
from cpn_dt.version import __version__
from cpn_dt.writers import wording
from cpn_dt.writers.diagram.render import inline_svg
from cpn_dt.writers.diagram.style import colours_of
from cpn_dt.writers.diagram.view import View
from cpn_dt.writers.report.plots import plot

MOST_RULES = 20_000


def report_page(reports: list[Report], summary: Summary | None = None) -> str:
    """One page for any number of audits. `summary` is of a replay of the first model."""
    environment = Environment(
        loader=PackageLoader("cpn_dt.writers.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    sections = [_section(report, summary if report is reports[0] else None) for report in reports]
    return environment.get_template("page.html").render(
        sections=sections, wording=wording, version=__version__
    )


def _section(report: Report, summary: Summary | None) -> dict[str, Any]:
    model = report.model
    modules = {} if type(model) is Model else {module.name: module for module in modules_of(model)}
    colours = {
        name: colours_of([*(r.decision for r in modules[name].rules), modules[name].default])
        for name in {f.module for f in report.findings} & modules.keys()
    }
    plots = [
        plot(modules[f.module], f, colours[f.module]) if f.module in modules else None
        for f in report.findings
    ]
    return {
        "report": report,
        "findings": list(zip(report.findings, plots, strict=True)),
        "diagram": inline_svg(model, View(findings=report.findings, summary=summary))
        if modules
        else None,
        "rules": list(islice(_rules(model, list(modules.values()), summary), MOST_RULES)),
        "summary": summary,
    }


def _rules(model: Model, modules: list[Module], summary: Summary | None) -> Any:
    describe = describer(model.by_name)
    for at, module in enumerate(modules):
        for name, guard, decision in module.rules:
            place = module.source.places.get(name, "")
            if isinstance(model, Ensemble):
                name = model.rule_name(module, name)
                decision = (
                    model.combiner.decisions[at]
                    if isinstance(model.combiner, Collect)
                    else decision
                )
            hits = [] if summary is None else [f"{summary.hits[name]:,}"]
            yield [printable(name), describe(guard), spell(decision), printable(place), *hits]
