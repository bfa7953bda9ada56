"""Times of day and durations, such as `13:45`, `1:02:33` and `0 days 05:40:53`, as seconds."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.schema.text import as_floats, captured, matching

HOURS, MINUTES = "h:mm", "m:ss"  # the two ways to read `13:45`
DURATION = (
    r"(?i)^(?:(?P<days>-?\d+) days?(?:,? \+?|$))?(?:(?P<sign>-?)(?P<first>\d{1,5})"
    r"(?::(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?(?:[.,](?P<fraction>\d+))?)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?)?$"
)
_FEW = 10


def _parts(texts: pa.Array, wanted: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the places of the durations among the texts, and their parts, NaN where one is absent."""
    places = np.flatnonzero(wanted & matching(texts, r"(?i):|day|m\.?$"))
    found, groups = captured(texts.take(places), DURATION)
    fraction = pc.replace_substring_regex(groups.pop("fraction"), r"^(\d+)$", r".\1")
    sign, half = groups.pop("sign"), groups.pop("half")
    parts = {
        name: as_floats(group, pc.binary_length(group).to_numpy() > 0)
        for name, group in (groups | {"fraction": fraction}).items()
    }
    parts["sign"] = np.where(matching(sign, "-"), -1.0, 1.0)
    parts["half"] = np.select([matching(half, "(?i)a"), matching(half, "(?i)p")], [0.0, 12.0], np.nan)
    return places[found], parts


def _are_short(parts: dict[str, np.ndarray]) -> np.ndarray:
    """Mark the texts such as `13:45`, which do not show what they count."""
    return np.isnan(parts["third"]) & np.isnan(parts["half"]) & np.isnan(parts["days"])


def _seconds(parts: dict[str, np.ndarray], clock: str) -> np.ndarray:
    days, first, second, third, fraction = (
        np.nan_to_num(parts[name]) for name in ("days", "first", "second", "third", "fraction")
    )
    first = np.where(np.isnan(parts["half"]), first, first % 12 + parts["half"])
    in_minutes = _are_short(parts) & ((clock == MINUTES) | ~np.isnan(parts["fraction"]))
    time = (first * 60 + second) * np.where(in_minutes, 1, 60) + third + fraction
    return days * 86400 + parts["sign"] * time


def read_durations(texts: pa.Array, wanted: np.ndarray, clock: str) -> np.ndarray:
    """Return the seconds of each `wanted` text, or NaN if it is no duration."""
    seconds = np.full(len(texts), np.nan)
    places, parts = _parts(texts, wanted)
    seconds[places] = _seconds(parts, clock)
    return seconds


def find_clock_form(texts: pa.Array, wanted: np.ndarray) -> str:
    """Return HOURS or MINUTES if the texts are times, and nothing if they may be ratios such as `1:20`.

    Beside times in full, `13:45` is read the way that brings it nearer to them.
    """
    parts = _parts(texts, wanted)[1]
    short, first, second = _are_short(parts), parts["first"], parts["second"]
    if np.isnan(second).all() and np.isnan(parts["half"]).all():
        return ""
    if not short.any():
        return HOURS
    if not short.all():
        sizes = [np.log1p(np.abs(_seconds(parts, clock))) for clock in (HOURS, MINUTES)]
        gaps = [abs(np.median(size[short]) - np.median(size[~short])) for size in sizes]
        return HOURS if gaps[0] <= gaps[1] else MINUTES
    if not np.isnan(parts["fraction"]).all():
        return MINUTES
    slots = (second < 10).any() and not (second % 5).any()
    if not (slots or (len(first) > _FEW and (np.ptp(first) > 0 or (second < 10).any()))):
        return ""
    return MINUTES if 24 < first.max() < 60 else HOURS
