"""Texts become the terms that a reader would expect, in any script."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldwise.core.errors import InputError
from foldwise.core.table import Texts
from foldwise.features.text import tokens
from foldwise.features.text.settings import TextSettings


def bag_of(texts, language="english", terms=None):
    return TextSettings.of(language, terms).tokenizer.bag(Texts(np.array(texts, dtype=object)))


def terms_of(texts, language="english", terms=None):
    bag = bag_of(texts, language, terms)
    rows = bag.counts.toarray()[:-1]
    return [{term: n for term, n in zip(bag.terms, row, strict=True) if n} for row in rows]


@pytest.mark.parametrize(
    ("text", "language", "terms", "expected"),
    [
        ("The patient's 2 Tablets, and a tablet.", "english", None, "patient tablet tablet"),
        ("No fever; didn’t take B12/iron", "english", None, "no fever didn't take b12 iron"),
        ("win £100 ❤️😀!", "english", None, "win £ ❤ 😀"),
        ("The Cats", "english", "lower=no,stem=no", "Cats"),
        ("the cats ran", "english", "stop_words=no", "the cat ran"),
        ("the cats ran", "english", "stop_words=Ran cats", "the"),
        ("the cats ran", "english", {"stop_words": ["ran"], "stem": False}, "the cats"),
        ("dose 25!?", "english", "keep_numbers=yes,keep-punctuation=yes", "dose 25 ! ?"),
        ("l'eau et les maisons", "French", None, "eau maison"),
        ("cafe\u0301\u00a0CAFÉ ｃａｆé", "none", None, "café café café"),
        ("Книги и книга", "russian", None, "книг и книг"),
        ("हिन्दी भाषा।", "none", None, "हिन्दी भाषा"),
        ("ISPARTA İzmir", "turkish", "stem=no", "ısparta izmir"),
        ("我喜欢猫。好iPhone", "none", None, "我喜 喜欢 欢猫 好 iphone"),
        ("... 12 the", "english", None, ""),
        ("bad\ud800byte\x00here", "none", None, "bad byte here"),
    ],
)
def test_a_text_gives_its_terms(text, language, terms, expected):
    assert terms_of([text], language, terms) == [Counter(expected.split())]


@pytest.mark.parametrize("language", tokens.languages())
def test_every_language_runs(language):
    assert sum(terms_of(["zorblat zorblat"], language)[0].values()) == 2


@given(st.lists(st.text(max_size=30), max_size=5))
def test_a_text_has_the_same_terms_alone_as_among_others(texts):
    assert terms_of(texts) == [terms_of([text])[0] for text in texts]


def test_blocks_of_texts_share_one_vocabulary(monkeypatch):
    texts = ["red fox", "", "fox den", "den red red", "owl"]
    whole = terms_of(texts)
    monkeypatch.setattr(tokens, "_TEXTS_AT_ONCE", 2)
    assert terms_of(texts) == whole


def test_a_term_is_spelt_as_its_commonest_word():
    bag = bag_of(["surgeries surgery", "Surgery."])
    assert (list(bag.terms), list(bag.spellings)) == (["surgeri"], ["surgery"])


def test_a_column_is_tokenised_once():
    texts = Texts(np.array(["red fox"], dtype=object))
    assert TextSettings.of().tokenizer.bag(texts) is TextSettings.of().tokenizer.bag(texts)


@pytest.mark.parametrize(
    ("language", "terms", "message"),
    [
        ("klingon", None, "no stemmer for 'klingon'"),
        ("english", "stem", "NAME=VALUE"),
        ("english", "stemming=no", "no setting 'stemming'"),
        ("english", "stem=maybe", "stem must be yes or no; got 'maybe'"),
        ("english", "weights=bm25", "weights must be one of"),
        ("english", {"min_documents": 0.5}, "min_documents must be a whole number"),
        ("english", {"stop_words": 3}, "stop_words must be yes or no"),
    ],
)
def test_a_bad_setting_is_explained(language, terms, message):
    with pytest.raises(InputError, match=message):
        TextSettings.of(language, terms)
