"""Texts that are repeated, word for word or nearly."""

import numpy as np

from foldwise.checks.case import Case, Inapplicable, Link, Results
from foldwise.checks.findings import Finding
from foldwise.checks.sets import (
    codes_of,
    first_rows,
    linked,
    looked_up,
    mixed,
    repeats,
    sets_of,
    without_large,
)
from foldwise.checks.words import Words, strings_of
from foldwise.core.formatting import counted

_BANDS, _BAND_HASHES = 16, 3
_SIMILAR = 0.6
_MIN_PAIRS = 5


def _starts(text: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(text, prepend=-1))


def _same_words(words: Words) -> np.ndarray:
    """Pair each text with the first that has the same words in the same order: (2, n_pairs)."""
    starts = _starts(words.text)
    place = np.arange(len(words.text)) - np.repeat(starts, np.diff(starts, append=len(words.text)))
    placed = mixed((place.astype(np.uint64) << np.uint64(32)) + words.word.astype(np.uint64) + np.uint64(1))
    sets = codes_of(np.add.reduceat(placed, starts))
    return words.text[starts][np.stack([np.arange(len(sets)), first_rows(sets)[sets]])]


def _telling_pairs(words: Words) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs of words that are not boilerplate, and their texts, where a text has several."""
    within = words.text[1:] == words.text[:-1]
    pair = codes_of((words.word[1:].astype(np.int64) * len(words.vocabulary) + words.word[:-1])[within])
    rare = np.bincount(pair)[pair] <= max(12, 0.02 * words.count)
    pair, text = pair[rare], words.text[1:][within][rare]
    enough = np.bincount(text)[text] >= _MIN_PAIRS
    return pair[enough], text[enough]


def _similar(pair: np.ndarray, text: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Pair the texts that share most of their telling pairs of words, by MinHash."""
    keys = mixed(pair.astype(np.uint64) + np.uint64(1)).astype(np.uint32)
    starts = _starts(text)
    factors = rng.integers(2**32, size=_BANDS * _BAND_HASHES, dtype=np.uint32) | np.uint32(1)
    signatures = np.stack([np.minimum.reduceat(keys * factor, starts) for factor in factors], axis=1)
    pairs = []
    for band in np.split(signatures, _BANDS, axis=1):
        bucket = band.sum(axis=1, dtype=np.uint64)
        order = np.argsort(bucket, kind="stable")
        met = np.stack([order[:-1], order[1:]])[:, bucket[order[:-1]] == bucket[order[1:]]]
        pairs.append(met[:, (signatures[met[0]] == signatures[met[1]]).mean(axis=1) >= _SIMILAR])
    return text[starts][np.hstack(pairs)]


def _text_sets(case: Case, j: int) -> np.ndarray:
    """Return the sets of rows with the same or a similar text in one column."""
    words = Words.of(strings_of(case.table, j))
    pair, text = _telling_pairs(words)
    same = linked(words.count, *np.hstack([_same_words(words), _similar(pair, text, case.rng())])) + 0.0
    most = len(case) / 5
    if case.varied.sum() > 1:  # beside other columns, a short or common text is a stock phrase, not a copy
        same[np.bincount(text, minlength=words.count) == 0] = np.nan
        most = max(12, len(case) / 100)
    return without_large(sets_of(looked_up(same, case.column(j))), most)


def check_repeated_texts(case: Case) -> Results:
    """Find the rows that share a text."""
    columns = np.flatnonzero(case.varied & case.of_kind("text"))
    if not len(columns):
        raise Inapplicable("no feature is free text")
    for j in columns.tolist():
        name, sets = case.table.names[j], _text_sets(case, j)
        if (count := repeats(sets))["sets"]:
            message = (
                f"{count['rows']:,} rows fall in {counted(count['sets'], 'set')} with the same or nearly "
                f"the same text in '{name}'."
            )
            yield Link(Finding("duplicate-texts", (name,), "grouped", message, count), sets)
