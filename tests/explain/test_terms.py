"""The telling terms of each class."""

import numpy as np
import pandas as pd
import pytest
from samples import mixed_frame
from scipy.stats import chi2_contingency

import foldwise
from foldwise.core.errors import InputError
from foldwise.explain.terms import telling_terms


def reviews():
    rng, good = np.random.default_rng(0), np.arange(80) % 2 == 1
    filler = [" ".join(f"w{k}" for k in rng.integers(60, size=8)) for _ in good]
    verdict = np.where(good ^ (rng.random(80) < 0.15), "Lovely", "terribly")
    frame = pd.DataFrame({"review": [f"{a} {b}" for a, b in zip(verdict, filler, strict=True)]})
    return frame.mask(np.arange(80)[:, None] < 3).assign(y=np.where(good, "good", "bad"))


def test_each_class_gets_its_own_words_with_their_g_statistic():
    frame = reviews()
    found = telling_terms(frame, "y", text="review", most=1)
    assert found[["class", "term", "word"]].to_numpy().tolist() == [
        ["bad", "terribl", "terribly"],
        ["good", "love", "lovely"],
    ]
    known = frame.dropna()
    cells = pd.crosstab(known.y, known.review.str.contains("Lovely"))
    assert found.rows[1] == cells.loc["good", True]
    assert [found.share_elsewhere[1], found.share[1]] == pytest.approx(list(cells[True] / cells.sum(axis=1)))
    assert found.strength[1] ** 2 == pytest.approx(chi2_contingency(cells, False, "log-likelihood").statistic)


def test_a_study_gives_what_its_table_gives():
    options = {"text": "review", "terms": "stem=no"}
    study = foldwise.compare(reviews(), "y", learners="bayes", folds=3, repeats=1, jobs=1, **options)
    pd.testing.assert_frame_equal(telling_terms(study), telling_terms(reviews(), "y", **options))


def test_an_amount_is_cut_at_its_median():
    frame = reviews()
    frame["y"] = (frame.y == "good") + np.arange(80) / 100
    found = telling_terms(frame, "y", text="review", most=1)
    assert dict(zip(found["class"], found.word, strict=True)) == {"low": "terribly", "high": "lovely"}


def test_a_table_without_text_has_no_terms():
    found = telling_terms(mixed_frame(), "y")
    assert found.empty
    assert "strength" in found


def test_a_table_needs_its_target():
    with pytest.raises(InputError, match="name of its target"):
        telling_terms(reviews())
