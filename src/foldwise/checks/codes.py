"""Whether a column's values look like codes that were handed out, and not like words or measurements."""

import re
from typing import Literal

import numpy as np

from foldwise.checks.case import Case
from foldwise.checks.clocks import is_year
from foldwise.checks.names import names_clock, names_key, names_measure, names_subject
from foldwise.checks.words import strings_of

_CODE = re.compile(r"^(?=.*\d)\S+( \S+)?$|^[A-Z]{4,}$")
_QUANTITY = re.compile(r"\d{1,3}[/x]\d{1,3}|[1-9]\d?-\d\d?|[\d.]+ ?[a-z%+]{1,3}")  # 185/70, 20-29, 10 mg
MANY_SUBJECTS = 20

Numbering = Literal["counted", "irregular", "even", "round"]


def spelled_as_codes(case: Case, j: int) -> bool:
    """Whether a column holds numbers, or labels such as `P017`."""
    if case.profile.kinds[j] == "numeric":
        return True
    strings = strings_of(case.table, j)
    shown = strings[:: len(strings) // 50 + 1]
    return bool(np.mean([bool(_CODE.search(text)) and not _QUANTITY.fullmatch(text) for text in shown]) > 0.8)


def numbered_as_codes(values: np.ndarray) -> tuple[bool, bool]:
    """Whether whole numbers could be codes, and whether they run densely. A measurement has thin tails."""
    distinct, sizes = np.unique(values[~np.isnan(values)], return_counts=True)
    gaps, end = np.diff(distinct), max(2, len(distinct) // 8)
    if distinct[0] < 0 or max(sizes[:end].mean(), sizes[-end:].mean()) < 0.45 * np.median(sizes):
        return False, False
    dense = bool((gaps == gaps.min()).mean() >= 0.5)
    stray = np.abs((distinct - distinct[0]) / np.ptp(distinct) - np.linspace(0, 1, len(distinct))).max()
    return dense or bool(stray < 1.9 / np.sqrt(len(distinct)) and distinct[-1] >= 500), dense


def numbering(values: np.ndarray) -> Numbering:
    """Say how whole numbers run. Codes are `counted` from 1 or 101, or `irregular`; doses are `round`."""
    distinct = np.unique(values[~np.isnan(values)])
    gaps = np.diff(distinct)
    if (
        distinct[0] < 0
        or (distinct % 5 == 0).mean() > 0.7
        or (distinct[1:] == 2 * distinct[:-1]).mean() > 0.5
    ):
        return "round"
    if distinct[0] % 100 == 1 and (gaps == 1).mean() >= 0.5:
        return "counted"
    return "even" if (gaps == gaps[0]).all() or (gaps == 1).mean() > 0.9 else "irregular"


def are_rounded(values: np.ndarray) -> bool:
    """Whether numbers are rounded to tens and thin out, as prices do. Codes in steps of ten stay even."""
    distinct = np.unique(values[~np.isnan(values)])
    low, middle, high = np.quantile(distinct, [0, 0.5, 1])
    return bool((distinct % 10 == 0).mean() > 0.9 and high - middle > 3 * (middle - low))


def repeating(case: Case, least: int = 3) -> np.ndarray:
    """Mark the columns of labels or whole numbers that have `least` values or more, of which some recur."""
    profile = case.profile
    kinds = case.of_kind("categorical", "ordinal", "numeric")
    repeated = (profile.distinct >= least) & (profile.distinct < profile.filled)
    return (case.live | case.dropped) & kinds & profile.whole & repeated


def may_be_id(case: Case, j: int) -> bool:
    """Whether nothing says that a column is a clock or a measurement, neither of which is ever a subject."""
    name = case.table.names[j]
    if case.clock is not None and case.clock.sure and name in case.clock.columns:
        return False
    return names_key(name) or not (names_measure(name) or names_clock(name) or is_year(case, j))


def named_subjects(case: Case) -> list[int]:
    """List the columns whose names are believed. `subject` may be a school subject, and `customer` a sort."""
    profile, found = case.profile, []
    recurring = (
        (case.live | case.dropped) & (profile.distinct < profile.filled) & ~case.of_kind("text", "date")
    )
    for j in np.flatnonzero(recurring & (profile.distinct >= 5)).tolist():
        name, distinct = case.table.names[j], profile.distinct[j]
        keyed = name.lower().endswith("id")
        if not (names_subject(name) and (profile.whole[j] or keyed)):
            continue
        # `child` may count children: then one value, such as 0, holds far more rows than the others.
        counts = profile.kinds[j] == "numeric" and not keyed and profile.commonest[j] > 0.4 * len(case)
        if not counts and (
            distinct >= MANY_SUBJECTS or spelled_as_codes(case, j) or distinct >= len(case) / 12
        ):
            found.append(j)
    return found
