"""Each kind of leak is found and acted on, in the forms that it takes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import same_sets

from foldwise.core.options import Options
from foldwise.simulate import leaks
from foldwise.study.prepare import prepare

ROWS = 400
NOISE = [f"x{j}" for j in range(8)]


def audited(frame, **options):
    return prepare(frame, "y", Options(**options)).audit


def only(audit, code):
    [finding] = [finding for finding in audit.findings if finding.code == code]
    return finding


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.mark.parametrize("classes", [2, 4, 0])
@pytest.mark.parametrize("leak", leaks.LEAKS)
def test_every_leak_is_acted_on_and_the_other_columns_stay(leak, classes):
    audit = audited(leaks.LEAKS[leak](classes=classes))
    assert audit.features == NOISE
    assert any(finding.action != "noted" and finding.undo for finding in audit.findings)
    assert (audit.groups is not None) == ("twice" in leak or "visits" in leak)
    assert (audit.times is not None) == leak.startswith("date")


@settings(max_examples=10)
@given(st.integers(2, 6), st.integers(4, 40), st.sampled_from([0, 1e-6, 0.02]), st.integers(0, 99))
def test_copies_are_grouped_exactly(copies, columns, jitter, seed):
    frame = leaks.copied_rows(60 * copies, columns, 0, seed, copies=copies, jitter=jitter)
    groups = audited(frame).groups
    assert pd.Series(groups).groupby(frame.y).nunique().max() == 1
    assert len(set(groups)) >= 57


def test_a_few_copies_are_found_among_many_rows():
    frame = leaks.pure_noise()
    finding = only(audited(pd.concat([frame, frame[:3]])), "duplicate-rows")
    assert (finding.evidence["sets"], finding.evidence["rows"], finding.columns) == (3, 6, ())


def test_copies_are_found_behind_a_record_number_and_in_coarse_columns(rng):
    frame = pd.DataFrame(rng.integers(5, size=(200, 6))).assign(y=rng.integers(2, size=200))
    groups = audited(pd.concat([frame, frame]).assign(k=range(400))).groups
    assert (groups[:200] == groups[200:]).all()


def test_copies_with_blank_cells_are_grouped(rng):
    frame = leaks.copied_rows(classes=0)
    frame[NOISE] = frame[NOISE].mask(rng.random((ROWS, 8)) < 0.08)
    whole = pd.Series(audited(frame).groups).groupby(frame.y).nunique() == 1
    assert whole.mean() > 0.97


def test_jittered_copies_are_found_in_a_long_table():
    frame = leaks.copied_rows(4000, 20, 0, jitter=0.1)
    assert (pd.Series(audited(frame).groups).groupby(frame.y).nunique() == 1).mean() > 0.99


def test_jittered_copies_are_found_with_the_help_of_their_categories(rng):
    frame = leaks.pure_noise(200, 1).assign(**{f"c{j}": rng.choice(list("abcde"), 200) for j in range(6)})
    groups = audited(pd.concat([frame, frame.assign(x0=frame.x0 + rng.normal(0, 0.1, 200))])).groups
    assert (groups[:200] == groups[200:]).all()


def test_quarters_are_dates():
    frame = leaks.two_cohorts(dated=True)
    assert audited(frame.assign(entry=frame.entry.dt.to_period("Q").astype(str))).roles["entry"] == "time"


def test_conflicting_copies_give_the_ceiling_of_a_naive_count(rng):
    frame = leaks.copied_rows(copies=4).assign(y=rng.integers(3, size=ROWS))
    evidence = only(audited(frame), "duplicate-rows").evidence
    sets = frame.groupby("x0").y
    assert evidence["conflicting_sets"] == (sets.nunique() > 1).sum()
    assert evidence["accuracy_ceiling"] == pytest.approx(
        sets.agg(lambda y: y.value_counts().max()).sum() / ROWS
    )


def test_texts_are_grouped_despite_case_punctuation_and_a_changed_word(rng):
    words = rng.choice([f"word{k}" for k in range(2000)], (200, 25))
    texts = [" ".join(row) for row in words]
    altered = [f"{text.upper()}!" for text in texts[:100]] + [f"{text} thanks" for text in texts[100:]]
    audit = audited(pd.DataFrame({"note": texts + altered, "y": rng.integers(2, size=ROWS)}))
    assert same_sets(audit.groups, np.arange(ROWS) % 200)
    assert audit.roles == {"note": "text"}


@pytest.mark.parametrize("spelling", ["dense", "sparse", "text", "hex", "words"])
@pytest.mark.parametrize("shared_outcome", [True, False])
def test_subjects_are_found_under_a_meaningless_name(spelling, shared_outcome, rng):
    frame = leaks.repeated_subjects(name="v")
    spell = {
        "dense": int,
        "sparse": lambda _: rng.integers(100_000, 999_999),
        "text": "P{}".format,
        "hex": lambda _: rng.bytes(6).hex(),
        "words": lambda _: "".join(rng.choice(list("abcdefgh"), 8)),
    }[spelling]
    frame["v"] = frame.v.map({subject: spell(subject) for subject in frame.v.unique()})
    frame["y"] = frame.y if shared_outcome else rng.integers(2, size=ROWS)
    audit = audited(frame)
    assert audit.roles["v"] == "group"
    assert same_sets(audit.groups, frame.v)


def test_subjects_with_unequal_visits_are_found(rng):
    frame = leaks.repeated_subjects(1500, name="v", visits=10)
    frame = frame[frame.groupby("v").cumcount() < rng.geometric(0.4, 150)[frame.v - 1001]]
    assert same_sets(audited(frame).groups, frame.v)


def test_subjects_are_found_by_their_outcome_alone():
    frame = leaks.repeated_subjects(name="v", spread=20)
    assert same_sets(audited(frame).groups, frame.v)


@pytest.mark.parametrize("name", ["PatientID", "subjid", "user", "ID", "customer number"])
def test_a_name_is_enough(name, rng):
    frame = leaks.pure_noise().assign(**{name: rng.integers(150, size=ROWS)})
    assert audited(frame).roles[name] == "group"


def test_crossed_subjects_do_not_chain_into_one_group(rng):
    frame = leaks.pure_noise().assign(user=rng.integers(40, size=ROWS), author=rng.integers(40, size=ROWS))
    audit = audited(frame)
    assert same_sets(audit.groups, frame.user)
    assert "may flatter" in audit.findings[1].message


COUNTERS = {
    "with gaps": lambda rng: 10_000 + np.cumsum(rng.integers(1, 50, ROWS)),
    "two ranges": lambda rng: np.r_[1000:1200, 5000:5200],
    "noisy": lambda rng: np.arange(ROWS) / 10 + rng.normal(0, 0.2, ROWS),
    "batches": lambda rng: np.arange(ROWS) // 10,
    "text": lambda rng: [f"R{k}" for k in range(ROWS)],
}


@pytest.mark.parametrize("kind", COUNTERS)
def test_counters_are_excluded(kind, rng):
    assert audited(leaks.two_cohorts().assign(entry=COUNTERS[kind](rng))).features == NOISE


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d %b %Y", "%Y%m%d", "%Y%m%d%H%M%S"])
def test_a_date_orders_the_folds_however_it_is_spelled(form):
    frame = leaks.two_cohorts(dated=True).sample(frac=1, random_state=0)
    audit = audited(frame.assign(entry=frame.entry.dt.strftime(form)))
    assert audit.roles["entry"] == "time"
    assert np.array_equal(np.argsort(audit.times), np.argsort(frame.entry.to_numpy()))


def test_the_date_of_the_record_is_chosen_over_a_date_of_birth():
    frame = leaks.two_cohorts(dated=True)
    frame.insert(0, "born", frame.entry - pd.Timedelta(days=20_000))
    assert [audited(frame).roles[name] for name in ("born", "entry")] == ["excluded", "time"]
    assert audited(frame.drop(columns="entry")).times is None


RESTATEMENTS = {
    "with slips": lambda y, rng: y ^ (np.arange(ROWS) % 100 == 0),
    "with noise": lambda y, rng: y + rng.normal(0, 0.1, ROWS),
    "in finer words": lambda y, rng: np.where(y, rng.choice(["a", "b"], ROWS), rng.choice(["c", "d"], ROWS)),
    "as an amount or zero": lambda y, rng: y * rng.lognormal(size=ROWS),
    "as a band": lambda y, rng: (y + rng.random(ROWS)) * rng.choice([-1, 1], ROWS),
    "filled for half of the positives": lambda y, rng: np.where(y * (rng.random(ROWS) < 0.5), "x", None),
    "with blanks": lambda y, rng: (y + rng.random(ROWS)).mask(rng.random(ROWS) < 0.2),
}


@pytest.mark.parametrize("kind", RESTATEMENTS)
def test_a_restated_class_is_excluded(kind, rng):
    frame = leaks.pure_noise()
    audit = audited(frame.assign(z=RESTATEMENTS[kind](frame.y, rng)))
    assert (only(audit, "restates-target").columns, audit.features) == (("z",), NOISE)


@pytest.mark.parametrize(
    "restate", [np.exp, lambda y: 3 * y + 7, lambda y: (3 * y).round(), lambda y: y > 0.5]
)
def test_a_restated_amount_is_excluded(restate):
    frame = leaks.pure_noise(classes=0)
    assert audited(frame.assign(z=restate(frame.y))).features == NOISE


def test_indicators_of_the_target_are_excluded():
    frame = leaks.pure_noise(classes=6)
    assert audited(frame.join(pd.get_dummies(frame.y, prefix="y", dtype=int))).features == NOISE


@pytest.mark.parametrize(
    ("formula", "columns"),
    [
        ("x0 + x3 > 0", ("x0", "x3")),
        ("x0 + x3 - x5 > 0", ("x0", "x3", "x5")),
        ("(x0 > 0) != (x3 > 0)", ("x0", "x3")),
        ("(x0 > -0.4) & (x3 > 0.2)", ("x0", "x3")),
        ("x1 + 2.5 * x2 - x7", ("x1", "x2", "x7")),
        ("x1 * x2 * exp(x4 / 50)", ("x1", "x2")),
    ],
)
def test_columns_that_give_the_target_together_are_named_and_kept(formula, columns):
    frame = leaks.pure_noise()
    audit = audited(frame.assign(y=frame.eval(formula)))
    assert (only(audit, "suspicious-predictor").columns, audit.features) == (columns, NOISE)


def test_notes_name_the_option_that_deals_with_them(rng):
    frame = leaks.pure_noise().assign(
        days=np.where(rng.random(ROWS) < 0.2, -9, rng.integers(30, size=ROWS)),
        gain=np.where(rng.random(ROWS) < 0.05, 99999, rng.integers(5000, size=ROWS)),
        same=1,
        y=["Late stage"] * 200 + ["early"] * 195 + ["late_stage"] * 5,
    )
    audit = audited(frame)
    messages = " ".join(finding.message for finding in audit.findings)
    assert {finding.action for finding in audit.findings} == {"noted"}
    for option in (
        "--missing days=-9",
        "--missing gain=99999",
        "--drop",
        "--relabel 'late_stage=Late stage'",
    ):
        assert option in messages
    assert only(audit, "rare-classes").evidence == {"rows": {"late_stage": 5}}
    assert "Codes for missing values" in audited(frame, missing="days=-9,gain=99999").passed
    assert "--screen" in only(audited(leaks.pure_noise(30, 100)), "wide-table").message
