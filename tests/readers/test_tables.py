"""Decision tables, from DMN and from spreadsheets."""

from datetime import date, datetime, time, timedelta
from html import escape

import openpyxl
import pytest

import cpn_dt
from cpn_dt.model.temporal import Months
from tests.support.loading import MODELS
from tests.support.nets import cpncheck_decisions, needs_sml, sml_decides


def table(rows, policy="UNIQUE", kind="number", allowed="", outputs="", default="", name="t"):
    def text(tag, content):
        return f"<{tag}><text>{escape(content)}</text></{tag}>" if content else ""

    policy, _, aggregation = policy.partition(":")
    body = "".join(f"<rule>{text('inputEntry', a)}{text('outputEntry', b)}</rule>" for a, b in rows)
    return (
        f'<decision name="{name}"><decisionTable hitPolicy="{policy}" aggregation="{aggregation}">'
        f'<input><inputExpression typeRef="{kind}"><text>x</text></inputExpression>'
        f"{text('inputValues', allowed)}</input>"
        f"<output>{text('outputValues', outputs)}{text('defaultOutputEntry', default)}</output>"
        f"{body}</decisionTable></decision>"
    )


def document(*tables):
    return f'<definitions xmlns="https://www.omg.org/spec/DMN/20230324/MODEL/">{"".join(tables)}</definitions>'


@pytest.fixture
def dmn(file):
    return lambda *args, **options: cpn_dt.load(file("t.dmn", document(table(*args, **options))))


def decisions(model, *values):
    return [cpn_dt.build_net(model).fire({"x": value}).decision for value in values]


def found(model):
    return [(finding.kind, finding.region) for finding in cpn_dt.audit(model).findings]


@pytest.mark.parametrize(
    ("cell", "kind", "inside", "outside"),
    [
        ("< 3", "number", [2.5], [3, None]),
        ("]1..2], [5..6[", "number", [2, 5], [1, 6]),
        ("not([1..2], - 4)", "number", [0, 3], [1, -4, None]),
        ("!= .5", "number", [1], [0.5, None]),
        ("[1, 3]", "number", [1, 3], [2]),
        ("-", "number", [1, None], []),
        ("not(null)", "string", ["x"], [None]),
        ('not("x", null)', "string", ["y"], ["x", None]),
        ('"a\\"b, c", "\\u00e9", null', "string", ['a"b, c', "é", None], ["c"]),
        ("true", "boolean", [True], [False]),
        ('> @"2027-01-31"', "date", [date(2027, 2, 1)], [date(2027, 1, 31)]),
        ('< time("08:00:00")', "time", [time(7)], [time(8)]),
        (
            '>= date and time("2027-01-01T01:00:00+01:00")',
            "date",
            [datetime(2027, 1, 1)],
            [datetime(2026, 1, 1)],
        ),
        ('> duration("P1DT2H")', "dayTimeDuration", [timedelta(2)], [timedelta(1)]),
        ('duration("P1Y")', "yearMonthDuration", [Months(12)], [Months(1)]),
    ],
)
def test_unary_tests(cell, kind, inside, outside, dmn):
    model = dmn([(cell, "1")], kind=kind)
    assert decisions(model, *inside, *outside) == [1] * len(inside) + [None] * len(outside)


def test_unique_and_any(dmn):
    clash, alike = [(">= 10", '"a"'), ("<= 10", '"b"')], [(">= 10", '"a"'), ("<= 10", '"a"')]
    assert found(dmn(clash)) == found(dmn(clash, "ANY")) == [("conflict", "x = 10")]
    assert (found(dmn(alike)), decisions(dmn(alike), 10)) == ([("overlap", "x = 10")], [None])
    assert (found(dmn(alike, "ANY")), decisions(dmn(alike, "ANY"), 10)) == ([], ["a"])


def test_priority_needs_its_list(dmn):
    rows = [("-", '"low"'), ("> 5", '"high"')]
    assert decisions(dmn(rows, "PRIORITY", outputs='"high", "low"'), 6, 5) == ["high", "low"]
    with pytest.raises(cpn_dt.Error, match="order of priority"):
        dmn(rows, "PRIORITY")


def test_domains_and_defaults(dmn):
    rows = [('"a"', "1"), ('"b"', "2")]
    assert found(dmn(rows, kind="string")) == [("gap", "x not in {a, b}")]
    assert found(dmn(rows, kind="string", allowed='"a", "b"')) == []
    assert found(dmn(rows, kind="string", allowed='"a"')) == [("unreachable", "x in {}")]
    assert decisions(dmn(rows, kind="string", default="0"), "c") == [0]
    ranges = [("[1..5]", "1"), ("[6..9]", "2")]
    assert found(dmn(ranges, kind="integer", allowed="[1..9]")) == []
    assert found(dmn(ranges, allowed="[1..9]")) == [("gap", "5 < x < 6")]


MULTI_HIT = {
    "COLLECT": [[], [2], [2, 3]],
    "RULE ORDER": [[], [2], [2, 3]],
    "OUTPUT ORDER": [[], [2], [3, 2]],
    "COLLECT:SUM": [None, 2, 5],
    "COLLECT:MIN": [None, 2, 2],
    "COLLECT:MAX": [None, 2, 3],
    "COLLECT:COUNT": [0, 1, 2],
}


@pytest.mark.parametrize("policy", MULTI_HIT)
def test_multi_hit_tables(policy, dmn, tmp_path):
    model = dmn([("> 10", "2"), ("> 20", "3")], policy, outputs="3, 2")
    rows = [{"x": 5.0}, {"x": 15.0}, {"x": 25.0}]
    assert found(model) == []
    assert (
        decisions(model, 5, 15, 25)
        == cpn_dt.replay(model, rows).decisions.tolist()
        == MULTI_HIT[policy]
    )
    exported = cpncheck_decisions(model, rows, tmp_path / "net.cpn")
    assert [list(d) if isinstance(d, tuple) else d for d in exported] == MULTI_HIT[policy]
    assert decisions(cpn_dt.load(tmp_path / "net.cpn"), 5, 15, 25) == MULTI_HIT[policy]


@needs_sml
@pytest.mark.parametrize("policy", MULTI_HIT)
def test_multi_hit_tables_under_sml(policy, dmn, tmp_path):
    model = dmn([("> 10", "2"), ("> 20", "3")], policy, outputs="3, 2")
    assert sml_decides(model, [{"x": 5.0}, {"x": 25.0}], tmp_path)


def test_a_table_that_cannot_be_analysed_leaves_the_others_alone(file):
    tables = table([("> limit", "1")], name="open"), table([("-", "x * 2")], name="computed")
    path = file("t.dmn", document(*tables))
    first, second = map(cpn_dt.audit, cpn_dt.load_all(path))
    assert (first.verdict, second.verdict) == ("undecided", "deterministic")
    assert "column 'x': '> limit'" in first.doubts[0]
    for name, message in (("open", "not a constant test"), (2, "only constant outputs")):
        with pytest.raises(cpn_dt.Error, match=message):
            cpn_dt.build_net(cpn_dt.load(path, table=name))
    with pytest.raises(cpn_dt.Error, match="holds 2 tables"):
        cpn_dt.load(path)


def test_xml_entities_are_refused_and_never_read(file):
    secret = file("secret.txt", "hidden")
    head = f'<!DOCTYPE definitions [<!ENTITY e SYSTEM "{secret.as_uri()}">]>'
    with pytest.raises(cpn_dt.Error, match="entities"):
        cpn_dt.load(file("t.dmn", head + document(table([("-", "1")])).replace("1<", "&e;<")))
    with pytest.raises(cpn_dt.Error, match="not well-formed"):
        cpn_dt.load(file("t.dmn", document("<a>" * 3000 + "</a>" * 3000)))


CLEAN = 'Size,Kind,Since,Rate\n<= 1.5,far east,< 2027-01-31,0.25\n> 1.5,"a, b",-,1000.5\n'


@pytest.mark.parametrize(
    "text",
    [
        "Size;Kind;Since;Rate\r\n<= 1,5;far east;< 31.01.2027;0,25\r\n> 1,5;a, b;;1.000,5\r\n",
        "Rates 2027\n\nSize\tKind\tSince\tRate\n≤1.5\t“far east”\t<1/31/2027\t0.25\n\t\t\t\n"
        '>1.5\t"""a"", ""b"""\t*\t1,000.5\n\n',
        "sep=|\n#|Size|Kind|Since|Rate|Comment\n"
        "1| <= 1.5 |far east|< 31 Jan 2027|0.25|x\n2|> 1.5|a, b|any|1000.5|\n",
        "Exported,today,,\n" + CLEAN,
    ],
)
def test_a_table_as_people_save_it(text, file):
    assert cpn_dt.load(file("a.csv", text.encode("utf-8-sig"))) == cpn_dt.load(file("b.csv", CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x;y\n< 1.000;a", "may be 1.000 or 1000"),
        ("x;y\n1,5;a", "one number or a list"),
        ("x,y\n< 01/02/2027,a", "either number could be the day"),
        ("x,y\n10-20,a", "range or a label"),
        ("x,y\nGold,a\ngold,b", "row 3, column 'x'.*differ only in case"),
        ("x,y\n> 1,a\nhigh,b", "row 3, column 'x'"),
        ("x,y\n1,a\n2,", "row 3 has no decision"),
        ("x,y\n1,a\n2,3,b", "more cells than the header"),
        ("1,2\n3,4", "not a header"),
        ("x,y", "no rules"),
    ],
)
def test_what_is_ambiguous_is_refused(text, message, file):
    with pytest.raises(cpn_dt.Error, match=message):
        cpn_dt.load(file("t.csv", text))


def test_limited_entry_tables(file):
    by_rows = cpn_dt.load(file("a.csv", "rain,cold,decision\n1,-,stay\n0,1,coat\n0,0,go"))
    text = "Conditions,R1,R2,R3\nrain,Y,N,N\ncold,-,Y,N\nActions,,,\nstay,X,,\ncoat,,X,\ngo,,,X"
    by_columns = cpn_dt.load(file("b.csv", text), transpose=True)
    assert {feature.kind for feature in by_rows.features} == {"boolean"}
    assert cpn_dt.diff(by_rows, by_columns) == cpn_dt.Diff((), ())
    assert by_columns.source.places["R2"] == "column C"


def test_chosen_decisions_codes_and_else(file):
    model = cpn_dt.load(
        file("t.csv", "fee,zip,note\n1,007,a\n2,12,b\n3,else,c"), decision=["fee", "note"]
    )
    answers = [
        cpn_dt.build_net(model).fire({"zip": code}).decision["fee"] for code in ("007", "12", "7")
    ]
    assert answers == [1, 2, 3]


def workbook(path, rows, merged=()):
    book = openpyxl.Workbook()
    book.active.title = "Rates"
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.create_sheet("Notes").append(["nothing here"])
    book.save(path)
    return path


def test_workbooks(tmp_path):
    rows = [
        ["Title"],
        ["F", "kind", "day", "rate"],
        [1, "a", date(2027, 1, 2), 1.125],
        [2, None, "-", 2],
        [3, "a", "-", 3],
    ]
    model = cpn_dt.load(workbook(tmp_path / "t.xlsx", rows, ["A1:D1", "B3:B4"]))
    assert cpn_dt.build_net(model).fire({"kind": "a", "day": date(2027, 1, 2)}).decision == 1.125
    gap, shadowed = cpn_dt.audit(model).findings
    assert (gap.region, shadowed.places[0]) == ("kind != a", "sheet 'Rates', row 5")


@pytest.mark.parametrize("cell", ["#N/A", "=A1+1"])
def test_a_formula_without_a_value_is_not_taken_for_an_empty_cell(cell, tmp_path):
    with pytest.raises(cpn_dt.Error, match="cell A2"):
        cpn_dt.load(workbook(tmp_path / "t.xlsx", [["x", "y"], [cell, "a"]]))


def test_the_examples():
    assert [kind for kind, _ in found(cpn_dt.load(MODELS / "insurance.dmn"))] == [
        "conflict",
        "conflict",
        "gap",
    ]
    assert [kind for kind, _ in found(cpn_dt.load(MODELS / "discount.csv"))] == ["conflict", "gap"]


@pytest.mark.parametrize(
    "text",
    [
        "Amount,Result\nunder 100,low\nover 50,high\nelse,none",
        "Age,Result\n0,baby\n18 or over,adult\nelse,x",
        "Country,Result\nUK,a\nnot US,b\nelse,c",
        "Region,Fee\nNorth or South,1\nNorth,2\nelse,3",
        "Region,Tier,Fee\nAll,Gold,1\nNorth,Gold,2\nelse,,3",
        "Billing,Shipping,Result\n=Shipping,-,ok\n<>Shipping,-,review",
        "zone,height,decision\nR1,<=10,ok\nR2,>10,no",
        "Min age,Max age,Band\n0,17,child\n16,64,adult\nelse,,senior",
    ],
)
def test_conditions_in_words_are_not_taken_for_labels(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(cpn_dt.Error, match=r"may (be|hold)"):
        cpn_dt.load(tmp_path / "t.csv")


def test_a_first_column_of_tests_is_a_feature_whatever_its_header(tmp_path):
    (tmp_path / "t.csv").write_text("Id,Amount,Result\n>100,<5,a\n<=100,>=5,b")
    assert cpn_dt.audit(cpn_dt.load(tmp_path / "t.csv")).verdict == "violated"


def test_different_inputs_with_one_label_are_not_merged(tmp_path):
    column = '<input label="Age"><inputExpression><text>{}\n.age</text></inputExpression></input>'
    inputs = column.format("applicant") + column.format("spouse")
    text = f'<decision name="t"><decisionTable>{inputs}<output/></decisionTable></decision>'
    (tmp_path / "t.dmn").write_text(f"<definitions>{text}</definitions>")
    with pytest.raises(cpn_dt.Error, match="labelled 'Age'"):
        cpn_dt.load(tmp_path / "t.dmn")
