"""Running an exported `.cpn` file with tools that are not ours."""

import re
import shutil
import subprocess

import pytest
from cpncheck import ColouredNet, CPNNet
from cpncheck.cpnml import ConValue
from lxml import etree

import cpn_dt
from cpn_dt.cpnml.combiners import combiner_code
from cpn_dt.model.identifiers import output_fields
from cpn_dt.writers.cpn.guards import Vectors

needs_sml = pytest.mark.skipif(not shutil.which("sml"), reason="SML/NJ is not installed")

_ML_TYPES = {"intinf": "IntInf.int"}


def tokens_of(root):
    marking = root.find(".//page/place/initmark/text").text or ""
    return [token.removeprefix("1`") for token in marking.split(" ++\n")]


def plain(value):
    """A cpncheck value as a decision."""
    if isinstance(value, str) and value == "NoDecision":
        return None
    if isinstance(value, ConValue):
        return plain(value[1])
    if isinstance(value, str):
        return value.encode("latin-1").decode()
    return value


def cpncheck_run(model, rows, path):
    """For each row: the transitions enabled at first, and the tokens that end up on Output."""
    cpn_dt.save(model, path, inputs=rows)
    net = ColouredNet(CPNNet(str(path)))
    names = [place["name"] for place in net.places]
    source, sink = names.index("Input"), names.index("Output")
    results = []
    for text in tokens_of(etree.parse(path)):
        token = net.parse_initial_marking("1`" + text, source)[0]
        marking = net.initial_marking(token=token, places=[source])
        enabled = [net.transitions[t]["name"] for t, _, _ in net.enabled(marking)]
        results.append((enabled, [plain(token) for token in net.run(marking)[sink]]))
    return results


def cpncheck_enabled(path, model, values):
    """The transitions that are enabled in a file as it is."""
    net = ColouredNet(CPNNet(str(path)))
    source = [place["name"] for place in net.places].index("Input")
    token = net.parse_initial_marking("1`" + Vectors(model.used).token(values), source)[0]
    return net.enabled(net.initial_marking(token=token, places=[source]))


def cpncheck_decisions(model, rows, path):
    return [decision for _, (decision,) in cpncheck_run(model, rows, path)]


def ml_declarations(root):
    """The declarations as Standard ML, with colour sets taken from their structure."""
    lines = []
    for element in root.find(".//globbox").iter("color", "ml"):
        if element.tag == "ml":
            lines.append(element.text)
            continue
        name, body = element[0].text, element[1]
        ids = [part.text for part in body.iter("id")]
        if body.tag == "union":
            cases = (" of ".join(part.text for part in field.iter("id")) for field in body)
            lines.append(f"datatype {name} = {' | '.join(cases)};")
            continue
        fields = ", ".join(f"{a} : {b}" for a, b in zip(ids[::2], ids[1::2], strict=False))
        forms = {"record": "{" + fields + "}", "product": " * ".join(ids), "alias": "".join(ids)}
        forms["list"] = "".join(ids) + " list"
        lines.append(f"type {name} = {forms.get(body.tag) or _ML_TYPES.get(body.tag, body.tag)};")
    return lines


def ml_transitions(page):
    """Each transition of a module page with its guard and its output arc."""
    arcs = page.iterfind("arc[@orientation='TtoP']")
    gives = {arc.find("transend").get("idref"): arc.findtext("annot/text") for arc in arcs}
    return [
        (t.findtext("text"), t.findtext("cond/text")[1:-1], gives[t.get("id")])
        for t in page.iterfind("trans")
    ]


def run_sml(lines, folder):
    """The lines that the program prints after `RESULT`."""
    program = folder / "net.sml"
    program.write_text("\n".join([*lines, "OS.Process.exit OS.Process.success : unit;"]))
    done = subprocess.run(["sml", program], capture_output=True, text=True, input="", timeout=300)
    assert done.returncode == 0 and "Error" not in done.stdout, done.stdout[-3000:]
    return re.findall(r"^RESULT ?(.*)$", done.stdout, re.MULTILINE)


def sml_enabled(model, rows, folder):
    """For each row, the names of the enabled transitions. Output arcs are type-checked."""
    cpn_dt.save(model, folder / "net.cpn", inputs=rows)
    root = etree.parse(folder / "net.cpn")
    entries = [
        f'("{name}", fn (x : VEC) => {guard}, ({decision}) : CLASS)'
        for name, guard, decision in ml_transitions(root.findall(".//page")[-1])
    ]
    lines = [
        *ml_declarations(root),
        f"val transitions = [{', '.join(entries)}];",
        'fun show x = (print "\\nRESULT"; List.app (fn (n, g, _) =>',
        '  if g x then print (" " ^ n) else ()) transitions; print "\\n");',
        *(f"val _ = show ({token});" for token in tokens_of(root)),
    ]
    return [line.split() for line in run_sml(lines, folder)]


def sml_decides(model, rows, folder):
    """Whether the exported chain, run under SML/NJ, gives what the SNAKES net gives."""
    cpn_dt.save(model, folder / "net.cpn", inputs=rows)
    root = etree.parse(folder / "net.cpn")
    _, chain, *modules = root.findall(".//page")
    arcs = chain.xpath("arc[@orientation='TtoP']/annot/text[contains(., 'add_scores')]/text()")
    body = "val s = base"
    for page, arc in zip(modules, arcs, strict=True):
        cases = "".join(
            f"if {guard} then {gives} else " for _, guard, gives in ml_transitions(page)
        )
        body += (
            f" val p : SCORES = {cases} [] val "
            + ("(x, s)" if arc[0] == "(" else "y")
            + f" = {arc}"
        )
    lines = [*ml_declarations(root), f"fun run (x : VEC) : CLASS = let {body} in y end;"]
    net, labels = (
        cpn_dt.build_net(model),
        combiner_code(model.combiner, output_fields(model.outputs))[0],
    )
    for token, row in zip(tokens_of(root), rows, strict=True):
        expected = net.fire(row).decision
        if isinstance(expected, list):
            test = f"run {token} = [{', '.join(map(labels.expression, expected))}]"
        elif isinstance(expected, float):
            test = f"Real.abs (run {token} - {labels.expression(expected)}) <= 1E~7"
        else:
            test = f"case run {token} of {labels.expression(expected)} => true | _ => false"
        lines.append(f'val _ = print ("\\nRESULT " ^ Bool.toString ({test}) ^ "\\n");')
    return run_sml(lines, folder) == ["true"] * len(rows)
