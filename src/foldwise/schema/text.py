"""Cells as text: one spelling for those that look the same, and regular expressions over Arrow arrays."""

import datetime
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

ASCII_PADDING = " \t\n\r\f\v\0"
_PADDING = ASCII_PADDING + "\u2009\u200b\u202f\u3000\ufeff"


def cell_text(value: object) -> str:
    """Write a cell as text, so that 3, 3.0 and " 3" are one level, however its accents are stored."""
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 1e21:
        return str(int(value))
    text = str(value)
    if isinstance(value, datetime.datetime):
        return text.removesuffix(" 00:00:00")
    if not text.isascii():
        whole = text.encode(errors="replace").decode()  # Arrow takes no lone surrogates
        text = unicodedata.normalize("NFC", whole).replace("\xa0", " ")
    return text.strip(_PADDING)


def as_mask(flags: pa.Array) -> np.ndarray:
    """Return Arrow's booleans as NumPy's."""
    return flags.to_numpy(zero_copy_only=False)


def matching(texts: pa.Array, pattern: str) -> np.ndarray:
    """Mark the texts in which `pattern` is found."""
    return as_mask(pc.match_substring_regex(texts, pattern))


def captured(texts: pa.Array, pattern: str) -> tuple[np.ndarray, dict[str, pa.Array]]:
    """Return the places of the texts that `pattern` matches and, for those, the text of each named group."""
    places = np.flatnonzero(matching(texts, pattern))
    groups = pc.extract_regex(texts.take(places), pattern)
    return places, {field.name: groups.field(field.name) for field in groups.type}


def one_array(chunks: pa.ChunkedArray) -> pa.Array:
    """Join a column's chunks, with no copy if there is only one."""
    return chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()


def text_buffer(texts: pa.Array) -> pa.Buffer:
    """Return the bytes of large strings, end to end."""
    _, offsets, data = texts.buffers()
    first, last = np.frombuffer(offsets, np.int64)[[texts.offset, texts.offset + len(texts)]]
    return data[first:last]


def finite_floats(texts: pa.Array) -> np.ndarray | None:
    """Read texts that are all plain and finite numbers, and otherwise return None."""
    try:
        texts[:100].cast(pa.float64())  # a long column of words is slow to fail
        values = texts.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return values if np.isfinite(values).all() else None


def as_floats(texts: pa.Array, kept: np.ndarray) -> np.ndarray:
    """Read the `kept` texts as plain numbers, and the others as NaN. Raises ArrowInvalid if one is not."""
    values = np.full(len(texts), np.nan)
    values[kept] = texts.filter(kept).cast(pa.float64()).to_numpy()
    return values
