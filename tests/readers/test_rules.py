from datetime import date, datetime, time, timedelta

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import cpn_dt
from cpn_dt.model.notation import spell
from cpn_dt.model.temporal import Months
from tests.support.loading import EXAMPLES, MODELS, rules
from tests.support.systems import random_system

TEMPORAL = """
outputs fee, "due in"
feature t: time, cost 2.5
feature wait: duration >= P0D
feature term: months
t < 08:30 and at >= 2027-01-01T12:00:00 -> (1.0, none)
t >= 08:30 and wait > PT1H30M and term != "-P1Y2M" -> (-2, "a week")
"""


def written_and_read(model, path):
    cpn_dt.save(model, path)
    return cpn_dt.load(path)


@pytest.mark.parametrize("suffix", [".rules", ".cpn"])
def test_random_models_come_back(suffix, tmp_path):
    for system in map(random_system, range(120)):
        model = rules(system.text)
        again = written_and_read(model, tmp_path / f"m{suffix}")
        assert cpn_dt.diff(model, again) == cpn_dt.Diff((), ()), system.text
        assert (again.features, again.policy, again.priority) == (
            model.features,
            model.policy,
            model.priority,
        )
        assert suffix == ".cpn" or again == model, system.text


@pytest.mark.parametrize("suffix", [".rules", ".cpn"])
@pytest.mark.parametrize(
    "source",
    [*(p for p in EXAMPLES if "forest" not in p.name), TEMPORAL],
    ids=lambda s: str(s)[-12:],
)
def test_examples_come_back_equal(source, suffix, tmp_path):
    model = rules(source) if isinstance(source, str) else cpn_dt.load(source)
    assert written_and_read(model, tmp_path / f"m{suffix}") == model


@given(
    st.text(min_size=1),
    st.text(min_size=1),
    st.text() | st.floats(allow_nan=False, allow_infinity=False),
)
@example("x", "²", "²")
def test_any_text_or_number_can_be_spelled(name, value, label):
    model = rules(f"{spell(name)}: {spell(name)} = {spell(value)} -> {spell(label)}")
    assert cpn_dt.build_net(model).fire({name: value}) == cpn_dt.Firing(label, "fired", (name,), ())


def test_temporal_values():
    net = cpn_dt.build_net(rules(TEMPORAL))
    assert net.fire({"t": time(8), "at": datetime(2027, 1, 1, 12)}).decision == {
        "fee": 1.0,
        "due in": None,
    }
    later = {"t": "09:00", "wait": timedelta(minutes=91), "term": Months(3)}
    assert net.fire(later).rules == ("r2",)
    assert net.fire(later | {"term": Months(-14)}).status == "fallback"
    assert (
        cpn_dt.build_net(rules("d > 2027-01-01 -> a")).fire({"d": date(2027, 1, 2)}).decision == "a"
    )


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("(f1 = 0) ∧ ¬(f2 ≥ 1) → 1; (f1 ≠ 0) → 2", "f1 = 0 and f2 < 1 -> 1\nf1 != 0 -> 2"),
        ("NOT (x > 5) AND y IN {a} -> z  # note -> w", "x <= 5 and y = a -> z"),
        ("1 < x <= 2 -> z", "x in (1, 2] -> z"),
        ("5 >= x -> z", "x <= 5 -> z"),
        ("x = “a and b” -> 'c'", 'x = "a and b" -> c'),
        ("default = true -> z", '"default" = true -> z'),
    ],
)
def test_other_spellings(one, other):
    assert rules(one) == rules(other)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_windows_saves_them(encoding, file):
    text = (MODELS / "loan.rules").read_text().replace("north", "nörd")
    assert cpn_dt.load(file("LOAN.RULES", text.replace("\n", "\r\n").encode(encoding))) == rules(
        text
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "x <= 1 -> a\nx > -> b",
            r"line 2, column 5: expected a value, found '->'\n    x > -> b\n {8}\^",
        ),
        ("x > 1 a", "column 7: expected 'and', 'or' or '->', found 'a'"),
        ("x > 1 -> two words", "quote text that has spaces"),
        ('x = "open -> a', "never closed"),
        ("x in {1,000} -> a", "thousands"),
        ("x > 1e999 -> a", "finite number"),
        ("x > 2027-02-30 -> a", "date or time that exists"),
        ("feature x: intger", "did you mean 'integer'"),
        ("feature x: integer in [5, 1]", "can take no value"),
        ("feature x: one of a, b\nx = c -> z", "line 2: 'c' is not a value of 'x'"),
        ("x > 1 -> a\nx = b -> c", "line 2: 'x' is compared with a finite number elsewhere"),
        ("x > a -> z", "no order"),
        ("x = 9007199254740993 -> z", "declare 'x' an integer"),
        ("a: true -> z\na: true -> z", "line 2: line 1 has a rule named 'a'"),
        ("else -> z\ntrue -> y", "follows 'else'"),
        ("default y\nelse -> z", "different decisions"),
        ("policy priority a\ntrue -> b", "'b'.*has no place"),
        ("true -> (1, 2)", "2 values for 1 output"),
        ("format 2", "later cpn_dt"),
        ("# nothing", "no rules"),
        ("(" * 5000 + "x > 1", "nested more than 60"),
    ],
    ids=lambda value: value[:20],
)
def test_errors_say_where_and_what(text, message):
    with pytest.raises(cpn_dt.Error, match=message):
        rules(text)


def test_types_and_policy_can_be_overridden(file):
    path = file("m.rules", "x <= 5 -> a\nx >= 6 -> b")
    assert cpn_dt.audit(cpn_dt.load(path)).inferred == {"x": "real"}
    assert cpn_dt.audit(cpn_dt.load(path, types={"x": "integer"})).verdict == "deterministic"
    assert cpn_dt.load(path, policy="priority b, a").by_rank[0].name == "r2"
    with pytest.raises(cpn_dt.Error, match="no feature 'y'"):
        cpn_dt.load(path, types={"y": "integer"})


def test_two_features_are_not_compared(tmp_path):
    text = "feature b: text\na = b -> same\na != b -> other"
    with pytest.raises(cpn_dt.Error, match="two features"):
        rules(text)
    model = rules(text.replace("= b", '= "b"'))
    cpn_dt.save(model, tmp_path / "m.rules")
    assert cpn_dt.load(tmp_path / "m.rules").rules == model.rules
