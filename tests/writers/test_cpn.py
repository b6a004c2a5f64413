import itertools
import re

import pytest
from lxml import etree

import cpn_dt
from cpn_dt.model.notation import spell
from cpn_dt.space.search import example
from tests.support.loading import EXAMPLES, MODELS, rules
from tests.support.nets import cpncheck_decisions, cpncheck_run, needs_sml, sml_enabled
from tests.support.systems import random_system

AWKWARD = ['pipe 3" <mm>', "R&D", "type", "größe", "__import__('os')", "a@+1 (* \\N %s", "div"]


def awkward_model():
    guards = (f"{spell(name)}: {spell(name)} = {spell(name)} -> {spell(name)}" for name in AWKWARD)
    return rules("\n".join(["policy first", *guards]))


def exported(model, tmp_path, **options):
    cpn_dt.save(model, tmp_path / "net.cpn", **options)
    return etree.parse(tmp_path / "net.cpn")


def probes(model):
    points = (example(model.by_name, rule.guard) for rule in model.rules)
    return [{}, *(model.values(point) for point in points)]


@pytest.mark.parametrize("seed", range(40))
def test_cpncheck_agrees_with_brute_force(seed, tmp_path):
    system = random_system(seed)
    rows = system.inputs()[::3]
    for x, (enabled, output) in zip(
        rows, cpncheck_run(rules(system.text), rows, tmp_path / "n.cpn"), strict=True
    ):
        assert sorted(enabled) == (
            sorted(f"T_rule_{n[1:]}" for n in system.enabled(x)) or ["T_default"]
        )
        assert len(enabled) > 1 or output == [system.answer(x)]


@needs_sml
@pytest.mark.parametrize("seed", range(40))
def test_sml_agrees_with_brute_force(seed, tmp_path):
    system = random_system(seed)
    rows = system.inputs()[::3]
    expected = [sorted(f"T_rule_{n[1:]}" for n in system.enabled(x)) or ["T_default"] for x in rows]
    assert list(map(sorted, sml_enabled(rules(system.text), rows, tmp_path))) == expected


def large(policy, features):
    lines = (f"f{k % features} = {k} and t = a{k % 2} -> {k % 3}" for k in range(700))
    return rules("\n".join([f"policy {policy}", *lines]))


MIXED = """outputs offer, rate, "big one"
x < -408.520702 -> (none, 1, 9007199254740993)
x >= -408.520702 and x < 1e-300 -> (gold, -0.5, -3)
x >= 1e-300 and d > 2027-01-01T10:00:00 -> (true, 1e300, 0)
"""
SHAPES = {
    path.name: lambda path=path: cpn_dt.load(path) for path in EXAMPLES if "forest" not in path.name
}
SHAPES |= {
    "awkward": awkward_model,
    "mixed": lambda: rules(MIXED),
    "empty": lambda: rules("default a"),
}
SHAPES |= {
    "wide": lambda: large("first", 150),
    "long": lambda: large("unique", 2),
    "any": lambda: large("any", 2),
}


@pytest.mark.parametrize("runner", ["cpncheck", pytest.param("sml", marks=needs_sml)])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_file_and_snakes_enable_the_same_transitions(shape, runner, tmp_path):
    model = SHAPES[shape]()
    rows = probes(model)[:: 1 + len(model.rules) // 25]
    if runner == "sml":
        found = sml_enabled(model, rows, tmp_path)
    else:
        found = [enabled for enabled, _ in cpncheck_run(model, rows, tmp_path / "net.cpn")]
    assert found == list(map(cpn_dt.build_net(model).enabled, rows))


def test_awkward_text_comes_through_as_typed(tmp_path):
    model, rows = awkward_model(), [{name: name} for name in AWKWARD]
    assert [cpn_dt.build_net(model).fire(row).decision for row in rows] == AWKWARD
    assert cpncheck_decisions(model, rows, tmp_path / "net.cpn") == AWKWARD
    content = (tmp_path / "net.cpn").read_bytes()
    assert content.isascii()
    assert b"@" not in content


def test_identifiers_avoid_reserved_words_and_each_other(tmp_path):
    root = exported(
        rules('default: type > 1 and Type > 1 and "ty pe" > 1 and ty_pe > 1 -> a'), tmp_path
    )
    fields = [field[0].text for field in root.iter("recordfield")]
    assert fields == ["f_type", "f_Type", "f_ty_pe", "f_ty_pe_2"]
    assert root.xpath("//page[2]/trans/text/text()") == ["T_default_2", "T_default"]


def test_what_neither_checker_sees(tmp_path):
    root = exported(cpn_dt.load(MODELS / "loan.rules"), tmp_path, inputs=[{"income": 1}])
    by_id = {element.get("id"): element for element in root.xpath("//*[@id]")}
    assert len(by_id) == len(root.xpath("//*[@id]"))
    assert all(re.fullmatch(r"ID\d+", ident) for ident in by_id)
    assert set(root.xpath("//@idref | //@subpage | //@instance | //@page | //@trans")) <= set(by_id)
    pairs = re.fullmatch(r"\((\w+),(\w+)\)\((\w+),(\w+)\)", root.find(".//subst").get("portsock"))
    names = [by_id[ident].findtext("text") for ident in pairs.groups()]
    assert names == ["P_input", "Input", "P_output", "Output"]
    assert root.xpath("//port/@type") == ["In", "Out"]
    assert root.xpath("//place[initmark/text/text()]/text/text()") == ["Input"]
    for guard in root.xpath("//cond/text/text()"):
        assert "," not in re.sub(r"\([^()]*\)", "", guard)
    assert not root.xpath("//priority/text/text()")
    assert len(root.findall(".//option")) > 1


def test_reals_have_seventeen_digits_and_no_subnormals(tmp_path):
    root = exported(rules("x > 0 and x <= 408.520702 -> -1e-5"), tmp_path)
    assert "0.0)" in root.xpath("//cond/text/text()")[0]
    assert "408.52070200000003" in root.xpath("//cond/text/text()")[0]
    assert "Label_real (~1.0000000000000001E~05)" in root.xpath("//annot/text/text()")
    with pytest.raises(cpn_dt.Error, match="subnormal"):
        cpn_dt.save(rules("x < 1e-320 -> a"), tmp_path / "tiny.cpn")
    assert [path.name for path in tmp_path.iterdir()] == ["net.cpn"]


def rectangles(page):
    """Around each node and each inscription, at 6 by 13 units a character."""
    for element in page.iter("place", "trans", "cond", "annot", "type", "initmark"):
        x, y = (float(element[0].get(axis)) for axis in "xy")
        outline = element.find("ellipse") if element.tag == "place" else element.find("box")
        lines = (element.findtext("text") or "").splitlines()
        if outline is not None:
            yield x, y, float(outline.get("w")), float(outline.get("h"))
        elif lines:
            yield x, y, 6 * max(map(len, lines)), 13 * len(lines)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_nothing_overlaps(path, tmp_path):
    for page in exported(cpn_dt.load(path), tmp_path, inputs=[{}, {}]).iter("page"):
        for a, b in itertools.combinations(rectangles(page), 2):
            assert abs(a[0] - b[0]) >= (a[2] + b[2]) / 2 or abs(a[1] - b[1]) >= (a[3] + b[3]) / 2
