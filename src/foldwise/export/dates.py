"""The parts of a date in SQL, by arithmetic that every engine does alike.

A year here starts in March, so that a leap day is its last, and every five months have 153 days.
"""

from foldwise.export.query import Query
from foldwise.schema.date_parts import DAY, LEVELS, MONTH_STARTS, TREND, DateCode, DateParts

_EPOCH = 719_468  # days from 1 March of year 0 to 1970
_ERA = 146_097  # days in 400 years


def _remainder(query: Query, value: str, divisor: int) -> str:
    value = query.let(value)
    return query.let(f"{value} - {divisor} * floor({value} / {divisor})")


def _days_before(year: str) -> str:
    return f"(365 * {year} + floor({year} / 4) - floor({year} / 100) + floor({year} / 400))"


def seconds_of(query: Query, value: str, code: DateCode) -> str:
    """Do as `DateCode.seconds`."""
    number = query.number
    value = query.let(f"{value} * {number(code.scale)} / {number(code.divisor)} + {number(code.offset)}")
    if not code.digits:
        return value
    digits = query.let(f"CASE WHEN abs({value}) < 1e8 THEN floor({value} * 1e6 + 0.5) END")
    second, minute, hour, day, month = (
        _remainder(query, f"floor({digits} / {100**k})", 100) for k in range(5)
    )
    year = query.let(f"floor({digits} / 1e10) - CASE WHEN {month} < 3 THEN 1 ELSE 0 END")
    days = (
        f"{_days_before(year)} + floor((153 * {_remainder(query, f'{month} - 3', 12)} + 2) / 5) + {day} - 1"
    )
    seconds = f"({days} - {_EPOCH}) * {DAY} + {hour} * 3600 + {minute} * 60 + {second}"
    return query.let(f"CASE WHEN {month} BETWEEN 1 AND 12 AND {day} BETWEEN 1 AND 31 THEN {seconds} END")


def _period(query: Query, part: str, seconds: str) -> str:
    days = f"floor({seconds} / {DAY})"
    if part == "month":
        day = _remainder(query, f"{days} + {_EPOCH}", _ERA)
        year = query.let(
            f"floor(({day} - floor({day} / 1460) + floor({day} / 36524) - floor({day} / {_ERA - 1})) / 365)"
        )
        return f"floor((5 * ({day} - {_days_before(year)}) + 2) / 153) + 2"
    if part == "mod 365":
        return " + ".join(
            f"CAST({_remainder(query, days, 365)} >= {start} AS INTEGER)" for start in MONTH_STARTS[1:-1]
        )
    return f"floor({seconds} / 3600)" if part == "hour" else f"{days} + {3 * (part == 'weekday')}"


def date_parts(query: Query, seconds: str, parts: DateParts) -> list[str]:
    """Do as `DateParts.table`."""
    return [
        query.let(f"({seconds} - {query.number(parts.origin)}) / {DAY}")
        if part == TREND
        else _remainder(query, _period(query, part, seconds), len(LEVELS[part]))
        for part in parts.parts
    ]
