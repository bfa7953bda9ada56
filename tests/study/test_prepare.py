"""What the user states, the rows for the final check, and tables that leave nothing to learn from."""

import shlex

import numpy as np
import pandas as pd
import pytest

from foldwise import FoldwiseWarning, InputError
from foldwise.core.options import Options
from foldwise.simulate import leaks
from foldwise.study.prepare import prepare

NOISE = leaks.pure_noise()
VISITS = leaks.repeated_subjects()
COHORTS = leaks.two_cohorts(dated=True)


def prepared(frame, **options):
    return prepare(frame, "y", Options(**options))


def overlap(dataset):
    [finding] = [finding for finding in dataset.audit.findings if finding.code == "test-overlap"]
    return finding.evidence


@pytest.mark.parametrize("leak", leaks.LEAKS)
def test_each_undo_undoes_its_action(leak):
    frame = leaks.LEAKS[leak]()
    for finding in prepared(frame).audit.findings:
        option, value = shlex.split(finding.undo)
        audit = prepared(frame, **{option.removeprefix("--"): value}).audit
        assert [f.action for f in audit.findings if f.code == finding.code] == ["noted"]
        assert {"--keep": value in audit.features, "--time": audit.times is None}.get(
            option, audit.groups is None
        )


def test_a_dropped_subject_column_still_groups_the_folds():
    audit = prepared(VISITS, drop="patient_id,x0").audit
    assert audit.roles["patient_id"] == audit.roles["x0"] == "excluded"
    assert len(set(audit.groups)) == 80


def test_a_stated_group_is_not_merged_away_by_copies():
    frame = leaks.copied_rows().assign(clinic=np.arange(400) % 5)
    audit = prepared(frame, group="clinic").audit
    assert len(set(audit.groups)) == 5
    assert [finding.action for finding in audit.findings] == ["noted"]


def test_each_blank_group_stands_alone():
    audit = prepared(NOISE.assign(g=[None] * 10 + list("abc") * 130), group="g").audit
    assert len(set(audit.groups)) == 13


def test_rows_with_no_time_are_left_out_and_counted():
    dataset = prepared(COHORTS.assign(entry=COHORTS.entry.mask(COHORTS.index < 7)), time="entry")
    assert dataset.rows.tolist() == list(range(7, 400))
    assert dataset.audit.findings[-1].evidence == {"rows": 7}


def test_numbered_periods_are_ordered_by_number():
    wave = np.arange(400) % 12 + 1
    times = prepared(NOISE.assign(t=[f"wave {k}" for k in wave]), time="t").audit.times
    assert np.array_equal(times, wave - 1)


def test_a_kept_date_is_a_number():
    dataset = prepared(COHORTS, keep="entry")
    assert (
        dataset.audit.roles["entry"]
        == dataset.table.columns[dataset.table.names.index("entry")].kind
        == "numeric"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "y"}, "is the target"),
        ({"keep": "nothing"}, "no column 'nothing'"),
        ({"drop": "x0", "keep": "x0"}, "in keep, and also in drop"),
        ({"time": "x0,x1"}, "one column"),
        ({"time": "month"}, "cannot tell the order"),
        ({"holdout": 0.2, "test": NOISE}, "not both"),
        ({"holdout": 20}, "fraction"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        prepared(NOISE.assign(month=["Jan", "Feb"] * 200), **options)


def test_no_feature_left_says_why():
    with pytest.raises(InputError, match=r"restates the target.*no variation in 'same'.*--keep reading"):
        prepared(leaks.cut_target()[["reading", "y"]].assign(same=1))


def test_blank_targets_are_dropped_once_and_counted():
    dataset = prepared(NOISE.assign(y=NOISE.y.mask(NOISE.index < 3)))
    assert dataset.rows[0] == 3
    assert "Dropped 3 rows with no value of 'y'." in dataset.notes


@pytest.mark.parametrize("spread", [0.5, 20])
def test_a_holdout_takes_whole_subjects(spread):
    frame = leaks.repeated_subjects(name="v", spread=spread)
    dataset = prepared(frame, holdout=0.25)
    assert set(frame.v[dataset.rows]).isdisjoint(frame.v[dataset.test.rows])
    assert np.bincount(dataset.test.audit.groups).tolist() == [5] * 20
    assert np.array_equal(dataset.test.table.values[:, 0], frame.x0[dataset.test.rows])


def test_a_holdout_is_the_latest_rows_and_no_check_reads_its_labels():
    frame = COHORTS.assign(z=COHORTS.y)
    first = prepared(frame, holdout=0.25)
    second = prepared(frame.assign(y=np.where(frame.index < 300, frame.y, NOISE.y)), holdout=0.25)
    assert first.test.rows.tolist() == list(range(300, 400))
    assert first.audit.roles["z"] == "excluded"
    assert first.audit.findings == second.audit.findings


def test_shared_rows_leave_the_test_table():
    dataset = prepared(NOISE[:300], test=NOISE[280:])
    assert dataset.test.rows.tolist() == list(range(20, 120))
    assert np.array_equal(dataset.test.outcome.y, NOISE.y[300:])
    assert overlap(dataset)["copied_rows"] == 20
    assert len(prepared(NOISE[:300], test=NOISE[280:], group="none").test.rows) == 120


def test_shared_subjects_leave_the_test_table_and_the_rest_are_grouped():
    frame = VISITS.assign(patient_id="P" + VISITS.patient_id.astype(str))
    train = (VISITS.patient_id <= 1050) | ((VISITS.patient_id <= 1060) & (VISITS.index < 200))
    dataset = prepared(frame[train], test=frame[~train])
    known = frame.patient_id[~train].isin(frame.patient_id[train])
    assert overlap(dataset)["rows"] == known.sum()
    assert len(set(dataset.test.audit.groups)) == frame.patient_id[~train][~known].nunique()


def test_coarse_test_rows_are_copies_only_with_their_identifier():
    values = np.random.default_rng(0).integers(3, size=(600, 4))
    frame = pd.DataFrame(values).assign(y=values[:, 0] % 2 ^ np.arange(600) % 3 // 2)
    assert len(prepared(frame[:400], test=frame[400:]).test.rows) == 200
    frame["k"] = [f"r{k}" for k in range(600)]
    assert overlap(prepared(frame[:400], test=frame[390:]))["rows"] == 10


def test_a_test_table_with_nothing_new_gives_no_score():
    dataset = prepared(NOISE, test=NOISE[:50])
    assert dataset.test is None
    assert "no test score" in dataset.audit.summary[0]


def test_what_the_reader_skips_reaches_the_notes(tmp_path):
    NOISE.to_csv(tmp_path / "noise.csv")
    with pytest.warns(FoldwiseWarning, match="first column"):
        dataset = prepared(tmp_path / "noise.csv")
    assert any("first column" in note for note in dataset.notes)
