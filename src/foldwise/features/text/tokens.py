"""Cut texts into terms, in any script.

Only the cut at white space runs over the whole of the texts. All else is done once for each distinct
chunk or word, and the counts are the product of three sparse matrices:
texts x chunks, chunks x words, and words x terms.
"""

import re
import unicodedata
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import snowballstemmer
from scipy.sparse import csr_array

from foldwise.core.table import Texts
from foldwise.stored import Stored, require

NO_LANGUAGE = "none"
_TEXTS_AT_ONCE = 20_000

# Thai, Lao, Myanmar, Khmer, kana and Han put no space between words, so pairs of characters stand in.
_UNSPACED = (
    "\u0e01-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\U00020000-\U0003ffff"
)
_STARTS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_SIGNS = r"\p{Sc}\p{So}"  # currencies and emoji
_PUNCTUATION_AND_SIGNS = r"\pP\pS"


def languages() -> list[str]:
    """Return the names that `language` takes."""
    return [*snowballstemmer.algorithms(), NO_LANGUAGE]


@dataclass(frozen=True, eq=False)
class Bag:
    """Every term of a column's distinct texts. Nothing in one text's row depends on another text.

    Attributes
    ----------
    terms : pandas Index, sorted
    spellings : object ndarray
        The commonest word behind each term.
    counts : float32 CSR array of shape (n_texts + 1, n_terms)
        The last row is empty, and stands for a missing cell.
    """

    terms: pd.Index
    spellings: np.ndarray
    counts: csr_array

    def rows(self, places: np.ndarray) -> csr_array:
        """Return the counts for a table's column, which holds places among the texts or NaN."""
        return self.counts[np.nan_to_num(places, nan=self.counts.shape[0] - 1).astype(np.intp)]


def _incidence(lengths: np.ndarray, places: np.ndarray, width: int) -> csr_array:
    """Make a matrix whose row i has a 1 at each of its `lengths[i]` places. Repeats add up."""
    index = np.int32 if len(places) < 2**31 else np.int64
    starts = np.append(0, np.cumsum(lengths)).astype(index)
    return csr_array((np.ones(len(places), np.float32), places.astype(index), starts), (len(lengths), width))


def _cut_at_spaces(strings: pa.Array) -> tuple[csr_array, list[str]]:
    """Return the distinct pieces of some strings, and how often each string holds each."""
    lengths, pieces = [], []
    for start in range(0, len(strings) or 1, _TEXTS_AT_ONCE):
        lists = pc.ascii_split_whitespace(strings.slice(start, _TEXTS_AT_ONCE))
        lengths.append(pc.list_value_length(lists).to_numpy())
        pieces.append(lists.flatten().dictionary_encode())
    coded = pa.chunked_array(pieces).combine_chunks()
    distinct = coded.dictionary.to_pylist()
    return _incidence(np.concatenate(lengths), coded.indices.to_numpy(), len(distinct)), distinct


@dataclass(frozen=True)
class Tokenizer(Stored, tag="tokenizer"):
    """The rules that turn a text into terms. They are fixed beforehand, and learn nothing from data."""

    language: str
    lower: bool
    keep_punctuation: bool
    keep_numbers: bool
    stop_words: tuple[str, ...]
    stem: bool

    def bag(self, texts: Texts) -> Bag:
        """Count the terms of a column's texts, once however many folds ask."""
        return texts.memo.get(self, lambda: self._count(texts.strings))

    def _count(self, strings: np.ndarray) -> Bag:
        encoded = [text.encode(errors="replace") for text in (*strings, "")]
        by_chunk, chunks = _cut_at_spaces(pa.array(encoded, pa.large_string()))
        by_word, words = _cut_at_spaces(self._spaced(chunks))
        stop = frozenset(self.stop_words)
        parts = [[part for part in self._parts(word) if part.lower() not in stop] for word in words]
        lengths = np.array([len(some) for some in parts], dtype=np.intp)
        spellings = np.array(list(chain.from_iterable(parts)), dtype=object)
        places, terms = pd.factorize(pd.array(self._stems(spellings), dtype=str), sort=True)
        counts = by_chunk @ (by_word @ _incidence(lengths, places, len(terms)))
        uses = np.repeat(by_chunk.sum(axis=0) @ by_word, lengths)
        order = np.lexsort((-uses, places))
        commonest = order[np.searchsorted(places[order], np.arange(len(terms)))]
        return Bag(pd.Index(terms), spellings[commonest], counts.tocsc().tocsr())  # which sorts each row

    def _spaced(self, chunks: list[str]) -> pa.Array:
        """Normalise chunks, and put spaces between the words within each."""
        chunks = [unicodedata.normalize("NFKC", chunk).replace("’", "'") for chunk in chunks]
        if self.lower and self.language == "turkish":
            chunks = [chunk.replace("I", "ı").replace("İ", "i") for chunk in chunks]
        array = pa.array([chunk.lower() for chunk in chunks] if self.lower else chunks, pa.large_string())
        alone = _PUNCTUATION_AND_SIGNS if self.keep_punctuation else _SIGNS
        array = pc.replace_substring_regex(array, rf"[^\pL\pM\pN'{alone}]+|\x{{fe0f}}", " ")
        return pc.replace_substring_regex(array, rf"([{_UNSPACED}]+|[^\pL\pM\pN' ])", r" \1 ")

    def _parts(self, word: str) -> list[str]:
        """Return the words to count in a run of letters, digits and apostrophes."""
        if _STARTS_UNSPACED(word):
            return [first + second for first, second in pairwise(word)] or [word]
        # An apostrophe lies inside an English word (don't), but between two French ones (l'eau).
        parts = [word.strip("'")] if self.language == "english" else word.split("'")
        return [part for part in parts if part and (self.keep_numbers or not part.isdecimal())]

    def _stems(self, words: np.ndarray) -> list[str]:
        if not self.stem or self.language == NO_LANGUAGE:
            return list(words)
        stems = snowballstemmer.stemmer(self.language).stemWords(words)  # a stemmer is not safe to share
        return [stem or word for stem, word in zip(stems, words, strict=True)]

    def check(self) -> None:
        require(self.language in languages(), f"the stemmer has no language {self.language!r}")
