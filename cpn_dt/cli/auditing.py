"""The commands `audit` and `diff`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import cpn_dt
from cpn_dt.analysis.audit import Report
from cpn_dt.analysis.diff import Answer, Difference
from cpn_dt.cli.options import Json, MaxFindings, Reading, TimeLimit
from cpn_dt.cli.terminal import BAD_INPUT, FINE, UNDECIDED, VIOLATED, complain, say, say_json
from cpn_dt.errors import Error, counted, listing
from cpn_dt.model.notation import describe_input, spell, spell_text
from cpn_dt.writers import wording

STATUSES = {"deterministic": FINE, "violated": VIOLATED, "undecided": UNDECIDED}
_COLOURS = {"deterministic": "green", "violated": "red", "undecided": "yellow"}
_LONGEST_EXAMPLE = 200


def audit(
    models: Annotated[
        list[Path], Argument(metavar="MODEL...", help="Any number of files.", readable=False)
    ],
    reading: Reading,
    time_limit: TimeLimit = None,
    max_findings: MaxFindings = 20,
    joint_size: Annotated[
        int, Option(metavar="N", min=0, help="The largest set of missing features to try.")
    ] = 3,
    as_json: Json = False,
) -> int:
    """Prove that exactly one rule fires, or show the gaps and overlaps."""
    statuses = []
    for path in models:
        try:
            found = cpn_dt.load_all(path, **reading)
            for model in found:
                result = cpn_dt.audit(
                    model, time_limit=time_limit, max_findings=max_findings, joint_size=joint_size
                )
                if as_json:
                    say_json(result.to_dict())
                else:
                    if statuses:
                        say()
                    print_report(result, f"{path} [{model.name}]" if len(found) > 1 else str(path))
                statuses.append(STATUSES[result.verdict])
        except Error as error:
            complain(error)
            statuses.append(BAD_INPUT)
    return min(statuses, key=(BAD_INPUT, VIOLATED, UNDECIDED, FINE).index)


def print_report(report: Report, title: str) -> None:
    say(f"{title}: ", (report.verdict, _COLOURS[report.verdict]), f" ({wording.subject(report)})")
    say(wording.headline(report))
    for doubt in report.doubts:
        say(("undecided: ", "yellow"), doubt)
    for finding in report.findings:
        say()
        colour = "red" if finding.severity == "error" else "yellow"
        say((f"{finding.kind}: ", colour), finding.message)
        for label, fact in wording.finding_facts(report.model, finding):
            say(f"  {label:8} {fact}")
    for line in wording.omissions(report):
        say(f"... {line}")
    if report.missing:
        say()
        say(
            f"When one feature is missing (the fallback gives {wording.fallback_answer(report.model)}):"
        )
        width = min(40, max(len(spell_text(absence.feature)) for absence in report.missing))
        for absence in report.missing:
            example = wording.absence_example(absence)
            if len(example) > _LONGEST_EXAMPLE:
                example = " (--json has an example)"
            elif example:
                example = f", as for {example}"
            say(
                f"  {spell_text(absence.feature):{width}}  {wording.absence_effect(absence)}{example}"
            )
    if report.jointly_missing:
        say(
            f"These sets, of up to {report.joint_size}, always fall back if all are missing: {wording.joint_sets(report)}"
        )
    for note in wording.notes(report):
        say(note)


def diff(
    old: Annotated[Path, Argument(metavar="OLD", readable=False)],
    new: Annotated[Path, Argument(metavar="NEW", readable=False)],
    reading: Reading,
    time_limit: TimeLimit = None,
    max_findings: MaxFindings = 20,
    as_json: Json = False,
) -> int:
    """Prove that two models decide alike, or show where they do not."""
    models = cpn_dt.load(old, **reading), cpn_dt.load(new, **reading)
    result = cpn_dt.diff(*models, time_limit=time_limit, max_differences=max_findings)
    if as_json:
        say_json(result.to_dict())
    else:
        if result.equivalent:
            say(("equivalent", "green"), ": proved to decide alike on every complete input.")
        elif result.equivalent is None:
            say(("undecided", "yellow"), ": the time limit passed; nothing is proved.")
        else:
            say(("different", "red"), f" in {counted(len(result.differences), 'region')}.")
        for difference in result.differences:
            _print_difference(difference)
        if result.incomplete:
            say()
            say("Only where features are missing (those not named are present):")
        for difference in result.incomplete:
            _print_difference(difference)
        if result.cut and result.equivalent is not None:
            say("... the list is not complete (--max-findings, --time-limit)")
    return {True: FINE, False: VIOLATED, None: UNDECIDED}[result.equivalent]


def _print_difference(difference: Difference) -> None:
    say()
    say(f"  where    {difference.region}")
    say(f"  witness  {describe_input(difference.witness)}")
    say(f"  old      {_answer(difference.old)}")
    say(f"  new      {_answer(difference.new)}")


def _answer(answer: Answer) -> str:
    if answer.status == "invalid":
        return "outside its domain"
    rules = listing(map(spell_text, answer.rules))
    if answer.status == "conflict":
        return f"a conflict between {rules}"
    decision = "no decision" if answer.decision is None else spell(answer.decision)
    return f"{decision} ({rules or ('else' if answer.status == 'fired' else 'fallback: no rule fires')})"
