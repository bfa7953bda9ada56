"""Which cells are missing: the usual marks, and the codes that the `missing` option states."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.core.options import listed
from foldwise.schema.names import find_columns, folded
from foldwise.schema.text import cell_text

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
MISSING_MARKS = (
    *("", "NA", "N/A", "n/a", "N/a", "n.a.", "N.A.", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"),
    *("?", ".", "-", "–", "—", *_SPREADSHEET_ERRORS),
)
_WORDS = (
    "na",
    "nan",
    "none",
    "null",
    "missing",
    "unknown",
    "--",
    "..",
    "inf",
    "-inf",
    "infinity",
    "-infinity",
)
# Among numbers or dates, these are missing too. Among labels they are labels.
NOT_NUMBERS = (*MISSING_MARKS, *(case(word) for word in _WORDS for case in (str.lower, str.title, str.upper)))

_REGIONS = {"eu", "europe", "emea", "apac", "asia", "latam"}
_EXEMPTION = "not:"


def _is_label(mark: str, others: Sequence[str]) -> bool:
    """Say whether the labels beside a mark give it a meaning: NA beside EU, or - beside +."""
    if mark == "-":
        return "+" in others
    if mark != "NA" or not others:
        return False
    codes = len(others) > 1 and all(re.fullmatch("[A-Z]{2}", other) and other != "NO" for other in others)
    return codes or not _REGIONS.isdisjoint(map(str.lower, others))


@dataclass(frozen=True)
class Missing:
    """What the user stated for one column: `codes` that are missing, and marks that are `labels`."""

    codes: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()

    def among_labels(self, distinct: Sequence[str]) -> list[str]:
        """Return those of a category's distinct texts that are missing."""
        usual = set(MISSING_MARKS)
        others = [text for text in distinct if text not in usual]
        marks = [text for text in distinct if text in usual and text not in self.labels]
        missing = [mark for mark in marks if mark in self.codes or not _is_label(mark, others)]
        return missing + self.stated_among(others)

    def stated_among(self, texts: Iterable[str]) -> list[str]:
        """Return the texts that are one of the codes. As there, -9.0 is -9."""
        if not self.codes:
            return []
        return [text for text in texts if text in self.codes or re.sub(r"[.,]0+$", "", text) in self.codes]

    @property
    def numbers(self) -> np.ndarray:
        """The codes that are numbers, as they are and in single precision."""
        numeric = [
            code for code in self.codes if re.fullmatch(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?", code)
        ]
        return in_both_precisions([float(value.replace(",", ".")) for value in numeric])

    def among_numbers(self, values: np.ndarray) -> np.ndarray:
        """Mark the values that equal one of the codes."""
        return np.isin(values, self.numbers) if self.codes else np.zeros(np.shape(values), bool)

    def code_of(self, value: float) -> str:
        """Return the code that a missing value equals."""
        return next(code for code in self.codes if Missing((code,)).among_numbers(np.array(value)))


def in_both_precisions(codes: Sequence[float]) -> np.ndarray:
    """Return numbers, and then what a float32 column makes of them."""
    with np.errstate(over="ignore"):
        return np.append(codes, np.array(codes, dtype=np.float32))


def _stated_pairs(option: Any) -> list[tuple[str, str]]:
    """Return (column, code) pairs. The column is empty where a code is for all."""
    if isinstance(option, Mapping):
        return [(str(name), cell_text(code)) for name, codes in option.items() for code in listed(codes)]
    pairs = (cell_text(item).rpartition("=") for item in listed(option))
    return [(name, code.strip()) for name, _, code in pairs]


def check_missing(option: Any, names: Iterable[str]) -> None:
    """Raise InputError if the `missing` option names a column that the table does not have."""
    find_columns([name for name, _ in _stated_pairs(option) if name], names, "missing")


def stated_missing(option: Any, name: str) -> Missing:
    """Return what the `missing` option says of one column."""
    codes = [code for column, code in _stated_pairs(option) if folded(column) in ("", folded(name))]
    return Missing(
        tuple(code for code in codes if not code.startswith(_EXEMPTION)),
        tuple(code.removeprefix(_EXEMPTION) for code in codes if code.startswith(_EXEMPTION)),
    )
