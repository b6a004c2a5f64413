"""The one exception that every refusal raises."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class Error(Exception):
    """A refusal. Its text names the file, the place in it, the cause and the way out."""


class NotRunnable(Error):
    """A model that can be audited, but whose net would not behave as its source does."""


class OutsideDomain(Error):
    """A value that can be read, but that its feature does not take."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` in front of any refusal raised inside."""
    try:
        yield
    except Error as error:
        error.args = (f"{place}: {error}",)
        raise


def suggestion(word: object, choices: Iterable[object]) -> str:
    """The nearest of `choices`, or else the first few, as the end of a message."""
    names = {str(choice).casefold(): str(choice) for choice in choices}
    if close := get_close_matches(str(word).casefold(), names, n=1):
        return f"did you mean {names[close[0]]!r}?"
    if not names:
        return "there are none"
    return "choose from " + listing([repr(name) for name in names.values()])


def listing(items: Iterable[str], most: int = 8) -> str:
    names = list(items)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
