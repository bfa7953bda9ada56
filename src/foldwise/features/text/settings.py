"""The options `language` and `terms`, read and checked."""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from foldwise.core.errors import InputError, check_whole
from foldwise.core.formatting import quoted
from foldwise.core.options import listed
from foldwise.features.text.stop_words import stop_words
from foldwise.features.text.tokens import NO_LANGUAGE, Tokenizer, languages

WEIGHTS = ("tfidf", "counts", "presence")
_ANSWERS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}
_DEFAULTS: dict[str, Any] = {
    "lower": True,
    "keep_punctuation": False,
    "keep_numbers": False,
    "stop_words": True,
    "stem": True,
    "weights": "tfidf",
    "min_documents": 2,
    "max_terms": 10_000,
    "components": 50,
    "readable": 100,
}


@dataclass(frozen=True)
class TextSettings:
    """How free text becomes features.

    Attributes
    ----------
    min_documents, max_terms
        A column's vocabulary is its commonest `max_terms` terms that `min_documents` training rows hold.
    components, readable
        The most components, and the most yes/no columns, that stand for all the text of a table.
    """

    tokenizer: Tokenizer
    weights: str
    min_documents: int
    max_terms: int
    components: int
    readable: int

    @classmethod
    def of(cls, language: str = "english", terms: Any = None) -> TextSettings:
        """Read the options. `terms` is a dict, or text such as `stem=no,min_documents=5`."""
        language = str(language).lower()
        if language not in languages():
            raise InputError(
                f"language: there is no stemmer for '{language}'. Use '{NO_LANGUAGE}' to take words as they "
                f"are, or choose from {quoted(languages()[:-1], 60)}."
            )
        stated = _DEFAULTS | _stated(terms)
        if stated["weights"] not in WEIGHTS:
            raise InputError(f"terms: weights must be one of {quoted(WEIGHTS)}; got {stated['weights']!r}.")
        switches = {
            name: _switch(name, stated[name])
            for name in ("lower", "keep_punctuation", "keep_numbers", "stem")
        }
        sizes = {
            name: whole_number(f"terms: {name}", stated[name])
            for name in ("min_documents", "max_terms", "components", "readable")
        }
        tokenizer = Tokenizer(language, stop_words=_stop_list(stated["stop_words"], language), **switches)
        return cls(tokenizer, stated["weights"], **sizes)


def whole_number(name: str, value: Any) -> int:
    """Read a setting that counts something."""
    return check_whole(name, int(value) if str(value).isdecimal() else value, 1)


def _stated(terms: Any) -> dict[str, Any]:
    if not isinstance(terms, Mapping):
        pairs = [str(item).partition("=") for item in listed(terms)]
        if bare := [name for name, sign, _ in pairs if not sign]:
            raise InputError(f"terms: write each setting as NAME=VALUE, such as stem=no; got {quoted(bare)}.")
        terms = {name.strip().replace("-", "_"): value.strip() for name, _, value in pairs}
    if unknown := [name for name in terms if name not in _DEFAULTS]:
        raise InputError(
            f"terms: there is no setting {quoted(unknown)}. Choose from {quoted(_DEFAULTS, 20)}."
        )
    return dict(terms)


def _switch(name: str, value: Any) -> bool:
    if str(value).lower() not in _ANSWERS:
        raise InputError(f"terms: {name} must be yes or no; got {value!r}.")
    return _ANSWERS[str(value).lower()]


def _stop_list(value: Any, language: str) -> tuple[str, ...]:
    """Read `stop_words`: yes for the language's list, no for none, or the user's own words."""
    if not isinstance(value, Iterable) or str(value).lower() in _ANSWERS:
        return stop_words(language) if _switch("stop_words", value) else ()
    words = value.split() if isinstance(value, str) else value
    return tuple(sorted({unicodedata.normalize("NFKC", str(word)).lower() for word in words}))
