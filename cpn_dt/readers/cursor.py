"""A place in a list of tokens: what the grammars of `.rules`, FEEL and CPN ML stand on."""

import re
from collections.abc import Callable
from typing import TypeVar

from cpn_dt.errors import Error

MAX_NESTING = 60
END = ""

T = TypeVar("T")


class Unexpected(Error):
    """A syntax error, at an offset into the text."""

    def __init__(self, message: str, offset: int = 0) -> None:
        super().__init__(message)
        self.offset = offset


class Cursor:
    def __init__(self, text: str, pattern: re.Pattern[str], *, fold_case: bool = False) -> None:
        """`pattern` has one group, the token; matches in which it is empty are skipped."""
        self._text, self._pattern, self._fold_case = text, pattern, fold_case
        self.tokens = [*filter(None, pattern.findall(text)), END, END]
        self.at = 0
        self._depth = 0

    @property
    def token(self) -> str:
        return self.tokens[self.at]

    def peek(self, ahead: int = 0) -> str:
        token = self.tokens[self.at + ahead]
        return token.lower() if self._fold_case else token

    def take(self) -> str:
        self.at += 1
        return self.tokens[self.at - 1]

    def accept(self, *tokens: str) -> bool:
        if found := self.peek() in tokens:
            self.at += 1
        return found

    def expect(self, *tokens: str, described: str = "") -> str:
        token = self.peek()
        if token not in tokens:
            raise self.expected(described or " or ".join(map(repr, tokens)))
        self.at += 1
        return token

    def separated(self, item: Callable[[], T], *separators: str) -> list[T]:
        items = [item()]
        while self.accept(*separators):
            items.append(item())
        return items

    def nested(self, parse: Callable[[], T]) -> T:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise self.fault(f"nested more than {MAX_NESTING} deep; write it more simply")
        result = parse()
        self._depth -= 1
        return result

    def expected(self, what: str) -> Unexpected:
        found = "the end" if self.token == END else repr(self.token[:40])
        return self.fault(f"expected {what}, found {found}")

    def fault(self, message: str) -> Unexpected:
        starts = [match.start(1) for match in self._pattern.finditer(self._text) if match[1]]
        offset = starts[self.at] if self.at < len(starts) else len(self._text.rstrip())
        return Unexpected(message, offset)
