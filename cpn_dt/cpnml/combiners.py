"""The ML that adds an ensemble's scores and turns the sums into a decision."""

from cpn_dt.cpnml.colours import Colour, Labels
from cpn_dt.cpnml.literals import literal, real
from cpn_dt.model.ensemble import Collect, Scores

_ADD = """fun add_scores (a :: rest : SCORES, b :: more : SCORES, 0) : SCORES =
      plus (a, b) :: add_scores (rest, more, 0)
  | add_scores (rest, [], _) = rest
  | add_scores (a :: rest, more, at) = a :: add_scores (rest, more, at - 1)
  | add_scores ([], _, _) = [];"""
_PLUS = "fun plus (a : real, b : real) = a + b;"
# Splitting off the high 24 bits rounds to float32, ties to even.
_PLUS_SINGLE = """fun plus (a : real, b : real) =
  let val v = a + b val c = v * 536870913.0 in c - (c - v) end;"""
_ARGMAX = """fun best_from ([], _, _, best) = best
  | best_from ((v : real) :: rest, at, top, best) =
      if v > top then best_from (rest, at + 1, v, at) else best_from (rest, at + 1, top, best);"""
_HITS = """fun hits_of ((v : real) :: rest, d :: more) =
      if v > 0.0 then d :: hits_of (rest, more) else hits_of (rest, more)
  | hits_of _ = [];"""
_FOLDS = {"sum": "a + b", "min": "if b < a then b else a", "max": "if b > a then b else a"}


def combiner_code(
    combiner: Scores | Collect, fields: list[str]
) -> tuple[Labels, list[Colour], list[str]]:
    """The labels in use, the colour sets up to CLASS, and `base`, `add_scores` and `decide`."""
    decide = _decide_scores if isinstance(combiner, Scores) else _decide_hits
    labels, colours, code = decide(combiner, fields)  # type: ignore[arg-type]
    base = f"val base : SCORES = {ml_list([real(score) for score in combiner.base])};"
    return labels, colours, [base, _PLUS_SINGLE if combiner.single else _PLUS, _ADD, *code]


def ml_list(items: list[str]) -> str:
    return "[" + ", ".join(items) + "]"


def _decide_scores(scores: Scores, fields: list[str]) -> tuple[Labels, list[Colour], list[str]]:
    width = len(scores.base)
    labels = Labels(fields, scores.classes or [(0.0,) * width if width > 1 else 0.0])
    code = [f"fun margin (sums : SCORES, at) = List.nth (sums, at) / {real(scores.divisor)};"]
    classes = [labels.expression(label) for label in scores.classes]
    if width < len(classes):
        body = f"if margin (sums, 0) >= {real(scores.cut)} then {classes[1]} else {classes[0]}"
    elif classes:
        code.append(_ARGMAX)
        margins = f"List.map (fn (v : real) => v / {real(scores.divisor)}) sums"
        body = f"List.nth ({ml_list(classes)},\n    best_from ({margins}, 0, margin (sums, 0), 0))"
    else:
        link = {
            "identity": "{}",
            "exp": "Math.exp ({})",
            "sigmoid": f"1.0 / (1.0 + Math.exp ({real(-scores.slope)} * {{}}))",
        }[scores.link]
        values = [link.format(f"margin (sums, {at})") for at in range(width)]
        record = ", ".join(f"{f} = {value}" for f, value in zip(fields, values, strict=True))
        body = values[0] if width == 1 else "{" + record + "}"
    return (
        labels,
        labels.colours("CLASS"),
        [*code, f"fun decide (sums : SCORES) : CLASS =\n  {body};"],
    )


def _decide_hits(collect: Collect, fields: list[str]) -> tuple[Labels, list[Colour], list[str]]:
    decisions, nothing = list(collect.decisions), collect.without_hits
    if collect.aggregation == "list":
        labels = Labels(fields, [*decisions, *nothing])
        colours = [*labels.colours("HIT"), Colour("CLASS", "list", (("", "HIT"),))]
        table = ml_list([labels.expression(decision) for decision in decisions])
        some, none = "hits", ml_list([labels.expression(decision) for decision in nothing])
    else:
        if collect.aggregation == "count":
            decisions = [1] * len(decisions)
        # No total is larger than this one, so its colour set holds them all.
        largest = sum(map(abs, decisions)) if collect.aggregation == "sum" else decisions[0]
        labels = Labels(fields, [*decisions, nothing, largest])
        colours = labels.colours("CLASS")
        table = ml_list([literal(decision) for decision in decisions])
        base, wrap = labels.computed(type(decisions[0]))
        fold = f"fn (b : {base}, a) => {_FOLDS.get(collect.aggregation, _FOLDS['sum'])}"
        some = f"{wrap}(List.foldl ({fold}) (List.hd hits) (List.tl hits))"
        none = labels.expression(nothing)
    body = f"case hits_of (sums, {table}) of\n    [] => {none}\n  | hits => {some}"
    return labels, colours, [_HITS, f"fun decide (sums : SCORES) : CLASS =\n  {body};"]
