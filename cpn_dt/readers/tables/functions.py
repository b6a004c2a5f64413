"""FEEL's constructors of dates, times and durations, on constants."""

from collections.abc import Callable
from datetime import date, datetime, time, timedelta, timezone
from typing import Any

from cpn_dt.model.temporal import Months, parse_duration, parse_months


def _date(*parts: Any) -> date:
    if len(parts) == 3:
        return date(*parts)
    (given,) = parts
    given = datetime.fromisoformat(given) if isinstance(given, str) else given
    return date(given.year, given.month, given.day)


def _time(*parts: Any) -> time:
    if len(parts) == 1:
        return time.fromisoformat(parts[0]) if isinstance(parts[0], str) else parts[0].timetz()
    hour, minute, second, *offset = parts
    return time(hour, minute, second, tzinfo=timezone(*offset) if offset else None)


def _date_and_time(first: Any, clock: time | None = None) -> datetime:
    return datetime.fromisoformat(first) if clock is None else datetime.combine(first, clock)


def _duration(text: str) -> timedelta | Months:
    return parse_duration(text) if "D" in text or "T" in text else parse_months(text)


def _months_between(start: date, end: date) -> Months:
    months = 12 * (end.year - start.year) + end.month - start.month
    first, last = start.timetuple()[2:6], end.timetuple()[2:6]
    return Months(months - (months > 0 and last < first) + (months < 0 and last > first))


def temporal_literal(text: str) -> Any:
    """What follows `@`, whose type is told by its form."""
    if text.lstrip("-").startswith("P"):
        return _duration(text)
    return _date_and_time(text) if "T" in text else _time(text) if ":" in text else _date(text)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "date": _date,
    "time": _time,
    "date and time": _date_and_time,
    "duration": _duration,
    "years and months duration": _months_between,
}
