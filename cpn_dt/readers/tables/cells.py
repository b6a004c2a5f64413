"""The grammar of a table's cells: FEEL's constant unary tests, and what spreadsheets add."""

import re
from collections.abc import Callable
from typing import Any

from cpn_dt.errors import Error
from cpn_dt.model.kinds import parse_number
from cpn_dt.readers.cursor import END, Cursor, Unexpected
from cpn_dt.readers.draft import ALWAYS, Draft, Test, comparison, group, negation
from cpn_dt.readers.rules_grammar import OPERATORS
from cpn_dt.readers.tables.functions import FUNCTIONS, temporal_literal

_PLAIN = r"""(?:[^\s,.\[\]()"“”„<>=!≤≥≠]|\.(?!\.)|!(?!=))+"""
_TOKEN = re.compile(
    rf'("(?:[^"\\]|\\.)*"|[“„”][^“”]*[“”]|\.\.|[<>=!]=|<>|{_PLAIN}(?:\s+{_PLAIN})*|\S)'
)
_IS_PLAIN = re.compile(_PLAIN).match
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{6}|[\"'\\nrt])")
WORDS = {"true": True, "false": False, "null": None}

Bare = Callable[[str], Any]
"""Gives the value of text without quotes. FEEL has none: there, such text names a variable."""


class Cell(Cursor):
    def __init__(self, text: str, bare: Bare | None) -> None:
        super().__init__(text, _TOKEN, fold_case=bare is not None)
        self._bare = bare

    def tests(self, feature: str) -> Draft:
        if self.peek() == "not" and self.peek(1) == "(":
            self.at += 2
            draft = negation(self._alternatives(feature))
            self.expect(")")
        else:
            draft = self._alternatives(feature)
        self.expect(END, described="',' or the end of the cell")
        return draft

    def _alternatives(self, feature: str) -> Draft:
        return group("or", self.separated(lambda: self._test(feature), ","))

    def _test(self, feature: str) -> Draft:
        if self.token in OPERATORS:
            if self.token == "<>" and not self._bare:
                raise self.fault("FEEL has no <>; write not(...)")
            op = OPERATORS[self.take()]
            if op in ("=", "!="):
                equal = self._equal(feature, self.constant())
                return equal if op == "=" else negation(equal)
            return comparison(feature, op, self._bound())
        opening = self.take() if self.token in ("[", "(", "]") else None
        first = self.constant()
        if self.token == ".." and (opening or self._bare):
            self.take()
            low = comparison(feature, ">" if opening in ("(", "]") else ">=", self._ordered(first))
            last = self._bound()
            closed = self.expect("]", ")", "[") == "]" if opening else True
            return group("and", [low, comparison(feature, "<=" if closed else "<", last)])
        listed = [first]
        while opening == "[" and not self._bare and self.accept(","):
            listed.append(self.constant())
        if opening:
            self.expect("]" if opening == "[" else ")", described="a range such as [1..5]")
        return group("or", [self._equal(feature, constant) for constant in listed])

    @staticmethod
    def _equal(feature: str, constant: Any) -> Draft:
        return (
            Test(feature, "missing")
            if constant in (None, "")
            else comparison(feature, "=", constant)
        )

    def _bound(self) -> Any:
        return self._ordered(self.constant())

    def _ordered(self, constant: Any) -> Any:
        if constant is None or isinstance(constant, str | bool):
            raise self.fault(
                "only numbers, dates, times and durations are in order; write < 0.05 or [18..65)"
            )
        return constant

    def constant(self) -> Any:
        token = self.token
        if token == "@":
            self.take()
            return self._call(temporal_literal, [self.nested(self.constant)])
        if len(token) > 1 and token[0] in '"“„”':
            self.take()
            return _unescaped(token[1:-1]) if token[0] == '"' else token[1:-1]
        if not _IS_PLAIN(token):
            raise self.expected("a value")
        word = " ".join(self.peek().split())
        if self.peek(1) == "(":
            if word not in FUNCTIONS:
                raise self.fault(f"the function {token} is not evaluated")
            self.at += 2
            arguments = self.separated(lambda: self.nested(self.constant), ",")
            self.expect(")")
            return self._call(FUNCTIONS[word], arguments)
        if self._bare:
            return self._bare(self.take())
        try:
            value = WORDS[word] if word in WORDS else parse_number(re.sub(r"^-\s+", "-", token))
        except ValueError:
            raise self.fault(f"{token} is not a constant") from None
        self.take()
        return value

    def _call(self, function: Callable[..., Any], arguments: list[Any]) -> Any:
        try:
            return function(*arguments)
        except (ValueError, TypeError, AttributeError, OverflowError):
            raise self.fault("this is not a date, time or duration that can be read") from None


def _unescaped(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        if len(match[1]) > 1:
            return chr(min(int(match[1][1:], 16), 0x10FFFF))
        return {"n": "\n", "r": "\r", "t": "\t"}.get(match[1], match[1])

    paired = _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass")
    return paired.decode("utf-16", "replace")


class NotConstant(Error):
    """A cell that cannot be analysed. It leaves its table undecided."""


def parse_tests(text: str, feature: str, bare: Bare | None = None) -> Draft:
    if text.strip() in ("", "-"):
        return ALWAYS
    try:
        return Cell(text, bare).tests(feature)
    except Unexpected as error:
        raise NotConstant(f"{text.strip()!r} is not a constant test: {error}") from None


def parse_constants(text: str, bare: Bare | None = None) -> list[Any]:
    try:
        cell = Cell(text, bare)
        constants = cell.separated(cell.constant, ",")
        cell.expect(END)
    except Unexpected:
        raise NotConstant(f"{text.strip()!r} is not a constant") from None
    return constants
