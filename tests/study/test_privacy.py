"""People's data stays out of a study's outputs."""

import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from samples import learner_names, mixed_frame
from studies import quick_study

import foldwise
from foldwise.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")


def invented(count, seed):
    rng = np.random.default_rng(seed)
    return np.array(["Zq" + "".join(rng.choice(list("bcdfgklmnprt"), 6)) + "o" for _ in range(count)])


def visits():
    """Sixty patients with six visits each, so that every name is in more than five rows."""
    rng, who = np.random.default_rng(0), np.arange(360) // 6
    first, last, village = invented(60, 1)[who], invented(60, 2)[who], invented(20, 3)[who % 20]
    y = rng.random(360) < np.where(who % 2, 0.8, 0.2)
    words = rng.choice(["fever", "cough", "rash", "sleep", "stable", "worse", "mild", "night"], (360, 7))
    notes = [
        f"Mr {n} reports {' '.join(w)} {'pain' * int(k)}"
        for n, w, k in zip(last, words, y & (who % 3 > 0), strict=True)
    ]
    columns = {
        "patient_id": who + 100,
        "v1": np.char.add(np.char.add(first, " "), last),
        "home": np.where(who < 20, village, np.take(["Alby", "Breford"], who % 2)),
        "note": notes,
        "age": rng.integers(20, 80, 360),
    }
    return pd.DataFrame(columns).assign(y=y)


def text_of(path):
    if not zipfile.is_zipfile(path):
        return path.read_text(encoding="utf-8")
    with zipfile.ZipFile(path) as archive:
        return "".join(
            archive.read(name).replace(b"\0", b"").decode("latin-1") for name in archive.namelist()
        )


def planted(text):
    names, found = (
        {*invented(60, 1), *invented(60, 2), *invented(20, 3)},
        set(re.findall("(?=(zq.{5}))", text.lower())),
    )
    return {name for name in names if name.lower()[:7] in found}


@pytest.mark.parametrize("group", [None, "none"])
def test_no_planted_name_is_in_any_output_with_any_learner(group, tmp_path):
    frame = visits()
    study = quick_study(
        frame[:300], test=frame[300:].assign(home=[*invented(20, 3)[:20], *["Alby"] * 40]), group=group
    )
    study.save(tmp_path)
    assert set(study.models) == set(learner_names("binary"))
    for name, model in study.models.items():
        model.save(tmp_path / f"{name}.foldwise")
        assert not planted(f"{model} {model.readable}")
    assert not planted(f"{study} {study.findings} {foldwise.explain.telling_terms(study).to_string()}")
    for path in tmp_path.iterdir():
        assert not planted(text_of(path)), path
    assert "pain" in text_of(tmp_path / "model.foldwise")


def test_keep_overrides(tmp_path):
    quick_study(visits(), learners="bayes", keep="home,note").models["bayes"].save(tmp_path / "model")
    assert planted(text_of(tmp_path / "model")) == {*invented(60, 2), *invented(20, 3)}


def test_rare_and_unseen_levels_are_one_level():
    frame = visits()
    model = quick_study(frame, learners="linear", drop="note").models["linear"]
    assert model.schema.columns[0].levels == ("(other)", "Alby", "Breford")
    assert "In home, a level that was rare or unseen in training counts as (other)." in str(model.readable)
    with pytest.warns(foldwise.FoldwiseWarning, match="rare or unseen 'Elsewhere' in 1 row"):
        assert model.predict_proba(frame[:1].assign(home="Elsewhere")) == pytest.approx(
            model.predict_proba(frame[:1])
        )


PERSONAL = {
    "contact": lambda first, last: [f"{a}.{b}@example.org" for a, b in zip(first, last, strict=True)],
    "v1": lambda first, last: [f"+44 20 7946 {k % 30:04}" for k in range(len(first))],
    "v2": lambda first, last: [f"{k % 30 + 1} {b} Street" for k, b in enumerate(last)],
    "v3": lambda first, last: [f"{b}, {a}" for a, b in zip(first, last, strict=True)],
    "surname": lambda first, last: last,
    "phone": lambda first, last: 2_025_550_100 + np.arange(len(first)) % 30 * 7,
}


@pytest.mark.parametrize("column", PERSONAL)
def test_names_and_contact_details_are_no_features_however_common(column):
    who = np.arange(300) % 30
    frame = mixed_frame(rows=300).assign(
        **{column: PERSONAL[column](invented(30, 1)[who], invented(30, 2)[who])}
    )
    assert foldwise.audit(frame.sample(frac=1, random_state=0), "y").columns[column] in ("excluded", "group")


def test_a_learner_that_holds_rows_is_ranked_but_saved_only_if_named(tmp_path):
    x = np.random.default_rng(0).normal(size=(240, 4))
    frame = pd.DataFrame(x).assign(y=(x**2).sum(axis=1) + 2 * np.sin(2 * x[:, 0]))
    weak = {"kernel": {"n_centres": [1]}, "additive": {"screen": [1]}, "boost": {"n_estimators": [5]}}
    study = quick_study(frame, grids=weak)
    top, saved = study.results.leaderboard[0], study.results.row(study.model.learner)
    assert top.learner == "svm"
    assert not study.model.holds_rows
    assert {"svm", "knn"}.isdisjoint(study.results.picks)
    assert f"svm leads {saved.learner} by {saved.score - top.score:.2g} in RMSE" in study.verdict
    assert "--select svm" in study.verdict
    assert not quick_study(frame, grids=weak, select="blend").model.holds_rows
    assert quick_study(frame, learners="linear,svm").model.holds_rows


def test_the_page_names_files_but_not_their_folders(tmp_path):
    (folder := tmp_path / "private-folder").mkdir()
    mixed_frame().to_csv(folder / "data.csv")
    mixed_frame(seed=1).to_csv(folder / "later.csv")
    arguments = [
        str(folder / "data.csv"),
        "--target",
        "y",
        f"--test={folder / 'later.csv'}",
        "--learners",
        "linear",
    ]
    assert main(["compare", *arguments, "--out", str(folder / "a")]) == 0
    foldwise.compare(folder / "data.csv", "y", test=folder / "later.csv", learners="linear").save(
        folder / "b"
    )
    for out in "ab":
        page, results = (
            (folder / out / name).read_text(encoding="utf-8") for name in ("report.html", "results.json")
        )
        assert "private-folder" not in page + results
        assert "later.csv" in page
        assert any("'data.csv'" in note for note in json.loads(results)["notes"])
