"""Text as seconds since 1970. The usual convention is the month first, and the other the day first."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.schema.ambiguous import AmbiguousParse
from foldwise.schema.months import MONTHS, in_english
from foldwise.schema.text import as_floats, as_mask, captured, matching

_MONTH = "|".join(MONTHS)
_ENDING = r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_NAME = rf"(?P<name>{_MONTH}){_ENDING}"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>[12]\d{3}|\d\d)"
_FULL_YEAR = r"(?P<year>[12]\d{3})"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:t|:|,? +)(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_FORMS = (
    rf"{_FULL_YEAR}[-/.] ?(?P<month>\d\d?)[-/.] ?(?P<day>\d\d?)\.?",
    rf"(?P<first>\d\d?)[-/](?P<next>\d\d?)[-/]{_YEAR}",
    rf"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?{_FULL_YEAR}",
    r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
    rf"{_DAY}[-/ ]?{_NAME},?[-/ ]?{_YEAR}",
    rf"{_NAME}[-/ ]{_DAY},?[-/ ]{_YEAR}",
    rf"{_FULL_YEAR}\.?[-/ ]{_NAME}[-/ ]{_DAY}",
    rf"{_NAME},?[-/ ]?'?{_YEAR}",
    rf"{_FULL_YEAR}\.?[-/ ]?{_NAME}",
    rf"{_FULL_YEAR}[-/](?P<month>\d\d?)",
    rf"(?P<month>\d\d?)[-/]{_FULL_YEAR}",
    r"(?P<month>\d\d?)/(?P<year>\d\d)",
)
_WORD = r"[^ -@\[-`{-~]{3,}\.?"  # letters of any script. Unicode's classes would compile slowly
_FOREIGN = (
    rf"^(\S+ )?(\d\d?\D{{0,2}}[-/ ](de |of )?)?{_WORD},?[-/ ](del? )?(\d\d?,? )?(\d\d|\d{{4}})($|[ ,:])"
    rf"|^\d{{4}}\.?[-/ ]{_WORD}|^[^ -@]+\.?,? \d\d?[-/.]\d\d?[-/.]\d"
)
_LIKELY = (
    rf"(?i)^.{{0,12}}(\d[-/._ ] ?\d\d?[-/._ ] ?\d|({_MONTH}).{{0,8}}\d|\d.?({_MONTH})|\d{{8}}t\d|[年년])"
    rf"|^(\d{{4}}[-/]\d\d?|\d\d?[-/]\d{{4}}|\d\d?/\d\d)$|{_FOREIGN}"
)
_LONGEST = 80
# What logs and East Asian calendars add or move, and how the forms above have it.
_REWRITES = (
    (r"^\[(.*)\]$|(\d)(?:\[[a-z_/]+\]| \([a-z ]+\)| uhr)$", r"\1\2"),
    (r"(:\d\d),(\d+)", r"\1.\2"),
    (r"(:\d\d(?:\.\d+)?(?: ?[ap]m)?) (?:[a-z]{1,3}t|msk)\b", r"\1"),
    (r" +", " "),
    (r"^(.*[a-z] \d\d?) (\d\d?:\S+)(?: utc)?( [-+]\d{4})? (\d{4})$", r"\1 \4 \2\3"),
    (r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월]$", r"\1-\2"),
    (r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日号일](?: ?\(.\))? ?", r"\1-\2-\3 "),
    (r"(\d\d?)[時时点시h] ?(\d\d)[分분]? ?$", r"\1:\2"),
    (r"(\d\d?)[時时点시] ?(\d\d)[分분] ?(\d\d)[秒초]$", r"\1:\2:\3"),
    (r" $", ""),
)
_STAMP = rf"^\d{{8}}t\d{{4}}|^(\d{{4}}[-/]\d\d?[-/]|.*({_MONTH}).*\b\d{{4}}\b).*\d:\d\d"
_NO_YEAR = r"^([a-z]+,? )?(\d\d? [a-z]+|[a-z]+ +\d\d?) \d\d?:[\d:.]+$"  # the hour would pass for one
_PART = r"([0-2]?\d|3[01])"
_DATELIKE = (
    rf"^{_WEEKDAY}({_PART}[-/._ ]{_PART}[-/._ ](19|20)\d\d|(19|20)\d\d[-/._ ]{_PART}[-/._ ]{_PART}"
    rf"|{_PART}\.?[-/ ]?({_MONTH}){_ENDING}(,?[-/ ]\d{{2,4}})?|({_MONTH}){_ENDING}[-/ ]{_PART}(,? \d{{4}})?"
    rf"|{_PART}\.?[-/ ]{_WORD}[-/ ](19|20)\d\d)([ t_,]+\d.{{0,24}})?$|\d ?[年년] ?\d\d? ?[月월].{{0,16}}$"
)
_CENTURY_PIVOT = 69  # as in POSIX, 68 is 2068 and 69 is 1969


def read_dates(texts: pa.Array, wanted: np.ndarray) -> AmbiguousParse:
    """Read the `wanted` texts. A time with no zone counts as UTC, so the machine's zone changes nothing."""
    seconds = np.full((2, len(texts)), np.nan)
    rest = _likely(texts, wanted)
    for respell in (pc.utf8_lower, _respelled):
        if len(rest):
            spelled = respell(texts.take(rest))
            seconds[:, rest] = _read_forms(spelled)
            unread = np.isnan(seconds[:, rest]).all(axis=0)
            rest, spelled = rest[unread], spelled.filter(unread)
    if len(rest) and (stamped := matching(spelled, _STAMP)).any():
        stamps = pc.utf8_upper(spelled.filter(stamped)).to_pylist()
        moments = pd.to_datetime(stamps, format="mixed", utc=True, errors="coerce")
        seconds[:, rest[stamped]] = (moments - pd.Timestamp(0, tz="UTC")).total_seconds()
    return AmbiguousParse(*seconds)


def look_like_dates(texts: pa.Array, wanted: np.ndarray) -> np.ndarray:
    """Mark the `wanted` texts that have the shape of a date, whether or not a calendar has that day."""
    marked, likely = np.zeros(len(texts), dtype=bool), _likely(texts, wanted)
    if len(likely):
        marked[likely] = matching(_respelled(texts.take(likely)), _DATELIKE)
    return marked


def _likely(texts: pa.Array, wanted: np.ndarray) -> np.ndarray:
    short = np.flatnonzero(wanted & (pc.binary_length(texts).to_numpy() <= _LONGEST))
    return short[matching(texts.take(short), _LIKELY)]


def _respelled(texts: pa.Array) -> pa.Array:
    """Write dates in lower case and in English, without what logs add to them."""
    texts = pc.utf8_lower(pc.utf8_normalize(texts, "NFKC"))
    for pattern, replacement in _REWRITES:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    if not (foreign := matching(texts, _FOREIGN)).any():
        return texts
    english = pa.array(map(in_english, texts.filter(foreign).to_pylist()), texts.type)
    return pc.replace_with_mask(texts, foreign, english)


def _read_forms(texts: pa.Array) -> np.ndarray:
    """Return (2, n_texts): seconds with the month first and with the day first."""
    seconds, rest = np.full((2, len(texts)), np.nan), np.flatnonzero(~matching(texts, _NO_YEAR))
    for form in _FORMS:
        if not len(rest):
            break
        places, parts = captured(texts.take(rest), f"^{_WEEKDAY}{form}{_TIME}$")
        if len(places):
            seconds[:, rest[places]] = _seconds(parts)
            rest = np.delete(rest, places)
    return seconds


def _number(texts: pa.Array) -> np.ndarray:
    """Read a captured group, with 0 where it is absent."""
    return np.nan_to_num(as_floats(texts, pc.binary_length(texts).to_numpy() > 0))


def _seconds(parts: dict[str, pa.Array]) -> tuple[np.ndarray, np.ndarray]:
    year, time = _number(parts["year"]), _time_of_day(parts)
    year += np.select([year < _CENTURY_PIVOT, year < 100], [2000, 1900])
    if "first" in parts:
        first, second = _number(parts["first"]), _number(parts["next"])
        return _midnight(year, first, second) + time, _midnight(year, second, first) + time
    if "name" in parts:
        month = pc.index_in(parts["name"], pa.array(MONTHS)).to_numpy() + 1.0
    else:
        month = _number(parts["month"])
    seconds = _midnight(year, month, _number(parts["day"]) if "day" in parts else np.ones(len(year))) + time
    return seconds, seconds


def _midnight(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Return the start of each day, or NaN if the calendar has no such day."""
    months = ((year - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    start, end = (
        m.astype("datetime64[D]").astype(np.float64) for m in (months, months + np.timedelta64(1, "M"))
    )
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
    return np.where(exists, (start + day - 1) * 86400, np.nan)


def _time_of_day(parts: dict[str, pa.Array]) -> np.ndarray:
    hour = _number(parts["hour"])
    morning, afternoon = (as_mask(pc.equal(parts["half"], half)) for half in ("am", "pm"))
    hour = np.where(morning | afternoon, hour % 12 + 12 * afternoon, hour)
    west = as_mask(pc.starts_with(parts["zone"], "-"))
    zone = _number(parts["zone"]) * 60 + np.where(west, -1, 1) * _number(parts["zone_minute"])
    return (hour * 60 + _number(parts["minute"]) - zone) * 60 + _number(parts["second"])
