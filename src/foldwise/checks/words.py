"""Texts as runs of word numbers, with case and punctuation ignored."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.table import Table


@dataclass(frozen=True, eq=False)
class Words:
    """The words of some texts, end to end: each word's place in `vocabulary`, and the text that it is in."""

    count: int
    vocabulary: pa.Array
    word: np.ndarray
    text: np.ndarray

    @classmethod
    def of(cls, strings: Sequence[str] | np.ndarray) -> Words:
        """Split texts into words. Only the distinct pieces between spaces meet the slow pattern."""
        spaced = pc.utf8_split_whitespace(pa.array(strings, pa.large_string()))
        pieces = spaced.flatten().dictionary_encode()
        parts = pc.split_pattern_regex(pc.utf8_lower(pieces.dictionary), r"[^\pL\pN\pM]+")
        coded = parts.flatten().dictionary_encode()
        words = pa.LargeListArray.from_arrays(parts.offsets, coded.indices).take(pieces.indices)
        word = words.flatten().to_numpy()
        text = pc.list_parent_indices(spaced).to_numpy()[pc.list_parent_indices(words).to_numpy()]
        real = word != coded.dictionary.index("").as_py()
        return cls(len(strings), coded.dictionary, word[real], text[real])

    def containing(self, phrase: str) -> np.ndarray:
        """Mark the texts that hold the words of `phrase`, side by side."""
        wanted = [self.vocabulary.index(word).as_py() for word in _split(phrase)]
        found = np.zeros(self.count, dtype=bool)
        if wanted:
            at = np.flatnonzero(self.word[: max(0, len(self.word) - len(wanted) + 1)] == wanted[0])
            for offset, word in enumerate(wanted):
                at = at[(self.word[at + offset] == word) & (self.text[at + offset] == self.text[at])]
            found[self.text[at]] = True
        return found


@lru_cache(maxsize=1024)
def _split(phrase: str) -> list[str]:
    words = Words.of([phrase])
    return words.vocabulary.take(words.word).to_pylist()


def strings_of(table: Table, j: int) -> Sequence[str] | np.ndarray:
    """Return the distinct strings of a column of texts or categories."""
    column = table.columns[j]
    return table.texts[column.name].strings if column.kind == "text" else column.levels
