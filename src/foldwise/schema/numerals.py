"""Text as numbers. The usual convention is the decimal point, and the other the decimal comma."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.schema.ambiguous import AmbiguousParse
from foldwise.schema.text import as_floats, as_mask, captured, matching

_FEW = 50  # so few labels are told from numbers sooner in Python than in Arrow
_WORDS = re.compile(r"[a-df-z]|^\D*$")
_PLAIN = r"^[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$"
_ONE_GROUP = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
# A digit, and no small letter or raised digit. Unicode's classes would say it better, but compile slowly.
_LIKELY = r"^[^a-z²³¹⁰-₉]*[0-9０-９][^a-z²³¹⁰-₉]*$"
_LIMIT = r"^(?P<side>[<>≤≥])(?P<equal>=?) ?(?P<number>[^<>≤≥]*[^<>≤≥+])$"
_BEYOND = 1e-6  # of a limit: enough to sort `>2.5` after 2.5, also in single precision
_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF)"
_DRESSED = (
    rf"^(?P<open>\(?)(?P<sign>[-+]?) ?(?:{_CURRENCY} ?)?(?P<inner>[-(]?)(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)"
    rf" ?(?:(?P<percent>%)|{_CURRENCY})?(?P<close>[-)]?)$"
)


@dataclass(frozen=True, eq=False)
class Numerals(AmbiguousParse):
    """Numbers under both conventions. Those that `percent` marks have been divided by 100.

    Those that `censored` marks were written as `<0.4`, `>2.5` or `90+`, and lie just beyond that limit.
    """

    percent: np.ndarray
    censored: np.ndarray


def read_numerals(texts: pa.Array, wanted: np.ndarray) -> Numerals:
    """Read the `wanted` texts. A text that is not a finite number is NaN under both conventions."""
    percent, censored = np.zeros((2, len(texts)), dtype=bool)
    if len(texts) <= _FEW and all(map(_WORDS.search, texts.to_pylist())):
        return Numerals(np.full(len(texts), np.nan), np.full(len(texts), np.nan), percent, censored)
    point, comma = _plain(texts, wanted)
    rest = np.flatnonzero(wanted & np.isnan(point) & np.isnan(comma))
    if len(rest):
        rest = rest[matching(texts.take(rest), _LIKELY)]
    if len(rest):
        spelled = _normalised(texts.take(rest))
        places, parts = captured(spelled, _DRESSED)
        if len(some := rest[places]):
            point[some], comma[some], percent[some] = _dressed(parts)
        places, parts = captured(pc.replace_substring_regex(spelled, r"^([\d.,]+)\+$", r">\1"), _LIMIT)
        if len(some := rest[places]):
            point[some], comma[some], percent[some] = _beyond(parts)
            censored[some] = True
    for values in (point, comma):
        values[np.isinf(values)] = np.nan
    return Numerals(point, comma, percent, censored)


def _plain(texts: pa.Array, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Read digits with at most one point or comma, which is all that most columns hold."""
    has_comma = as_mask(pc.match_substring(texts, ","))
    pointed = pc.replace_substring(texts, ",", ".") if has_comma.any() else texts
    try:
        as_floats(pointed[:100], wanted[:100])  # a long column of words is slow to fail
        decimal = as_floats(pointed, wanted)
    except pa.ArrowInvalid:
        decimal = as_floats(pointed, wanted & matching(pointed, _PLAIN))
    mark = pc.find_substring(pointed, ".").to_numpy()
    grouped = np.where(mark < 0, decimal, np.nan)
    three = np.flatnonzero(wanted & (mark > 0) & (pc.binary_length(pointed).to_numpy() - mark == 4))
    if len(three):
        three = three[matching(pointed.take(three), _ONE_GROUP)]
        grouped[three] = np.rint(decimal[three] * 1000)
    return np.where(has_comma, grouped, decimal), np.where(has_comma, decimal, grouped)


def _normalised(texts: pa.Array) -> pa.Array:
    """Make full-width digits, thin spaces and typeset signs plain."""
    return pc.replace_substring(pc.replace_substring(pc.utf8_normalize(texts, "NFKC"), "−", "-"), "’", "'")


def _dressed(parts: dict[str, pa.Array]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Read numbers with thousands separators, a percent or currency sign, brackets or a last minus."""
    signs = pc.binary_join_element_wise(
        parts["open"], parts["sign"], parts["inner"], parts["close"], pa.scalar("", parts["sign"].type)
    )
    sign = np.select([matching(signs, r"^\+?$"), matching(signs, r"^(-|\(\))$")], [1.0, -1.0], np.nan)
    percent = matching(parts["percent"], "%")
    point, comma = (sign * _grouped(parts["digits"], percent, *marks) for marks in (".,", ",."))
    return point, comma, percent


def _beyond(parts: dict[str, pa.Array]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Read values below or above a limit of detection."""
    limits = read_numerals(parts["number"], np.ones(len(parts["number"]), dtype=bool))
    side = np.select([matching(parts["side"], sign) for sign in "<>"], [-1.0, 1.0])
    side[matching(parts["equal"], "=")] = 0
    point, comma = (v + side * _BEYOND * np.where(v, np.abs(v), 1) for v in (limits.usual, limits.other))
    return point, comma, limits.percent


def _grouped(digits: pa.Array, percent: np.ndarray, decimal: str, thousands: str) -> np.ndarray:
    """Read digits in groups of three or, as in India, of two and then three."""
    gap = f"[{thousands}' ]"
    whole = rf"(\d*|[1-9]\d{{0,2}}({gap}\d{{3}})+|[1-9]\d?(,\d\d)+{gap}\d{{3}})"
    plain = pc.replace_substring(pc.replace_substring_regex(digits, gap, ""), decimal, ".")
    if percent.any():  # by the exponent, as 7.1 / 100 is not quite 0.071
        shifted = pc.replace_substring_regex(plain, "^(.+)$", r"\1e-2")
        plain = pc.if_else(percent, shifted, plain)
    return as_floats(plain, matching(digits, rf"^{whole}([{decimal}]\d+)?$") & matching(plain, _PLAIN))


def integers_if_whole(floats: pa.Array) -> pa.Array:
    """Return a column as integers if it can be, for a file that stores every number as a float."""
    values = floats.drop_null().to_numpy()
    whole = (values == np.rint(values)).all() and (np.abs(values) < 2**53).all()
    return floats.cast(pa.int64()) if whole else floats
