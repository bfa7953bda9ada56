"""Tables of pure noise with one leak each. Any score above chance on them is false.

Every generator returns a frame with features `x0`, `x1` and so on, and the target `y`. `classes` is the
number of classes, or 0 for regression.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd


def _features(values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(values, columns=[f"x{j}" for j in range(values.shape[1])])


def _shuffled(frame: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return frame.iloc[rng.permutation(len(frame))].reset_index(drop=True)


def _noise(rows: int, columns: int, classes: int, rng: np.random.Generator) -> pd.DataFrame:
    frame = _features(rng.normal(size=(rows, columns)))
    return frame.assign(y=rng.integers(classes, size=rows) if classes else rng.normal(size=rows))


def pure_noise(rows: int = 400, columns: int = 8, classes: int = 2, seed: int = 0) -> pd.DataFrame:
    """Return a table with no signal and no leak.

    Parameters
    ----------
    rows : int
        The number of rows.
    columns : int
        The number of features.
    classes : int
        The number of classes, or 0 for regression.
    seed : int
        Seeds the random draws.

    Returns
    -------
    DataFrame
        The features `x0`, `x1` and so on, and the target `y`.

    Examples
    --------
    >>> foldwise.simulate.pure_noise(100).shape
    (100, 9)
    """
    return _noise(rows, columns, classes, np.random.default_rng(seed))


def copied_rows(
    rows: int = 400,
    columns: int = 8,
    classes: int = 2,
    seed: int = 0,
    *,
    copies: int = 2,
    jitter: float = 0.0,
) -> pd.DataFrame:
    """Return every row `copies` times, shuffled, with noise of deviation `jitter` added to the features.

    Parameters
    ----------
    rows : int
        The number of rows.
    columns : int
        The number of features.
    classes : int
        The number of classes, or 0 for regression.
    seed : int
        Seeds the random draws.
    copies : int
        How many times each row stands.
    jitter : float
        The standard deviation of the noise on each copy.

    Returns
    -------
    DataFrame
        The features `x0`, `x1` and so on, and the target `y`.

    Examples
    --------
    >>> foldwise.simulate.copied_rows(100).shape
    (100, 9)
    """
    rng = np.random.default_rng(seed)
    frame = _noise(-(-rows // copies), columns, classes, rng).iloc[np.arange(rows) // copies]
    return _shuffled(
        (frame.drop(columns="y") + rng.normal(0, jitter, (rows, columns))).assign(y=frame.y), rng
    )


def repeated_subjects(
    rows: int = 400,
    columns: int = 8,
    classes: int = 2,
    seed: int = 0,
    *,
    visits: int = 5,
    name: str = "patient_id",
    spread: float = 0.5,
) -> pd.DataFrame:
    """Return several visits a subject, shuffled, with the subject's number in the column `name`.

    A subject has one outcome. Features have deviation 1 between subjects, and `spread` between visits.

    Parameters
    ----------
    rows : int
        The number of rows.
    columns : int
        The number of features.
    classes : int
        The number of classes, or 0 for regression.
    seed : int
        Seeds the random draws.
    visits : int
        The rows of each subject.
    name : str
        The name of the subjects' column.
    spread : float
        The standard deviation between a subject's visits.

    Returns
    -------
    DataFrame
        The features `x0`, `x1` and so on, and the target `y`.

    Examples
    --------
    >>> foldwise.simulate.repeated_subjects(100).shape
    (100, 10)
    """
    rng = np.random.default_rng(seed)
    subject = np.arange(rows) // visits
    people = _noise(subject[-1] + 1, columns, classes, rng).iloc[subject]
    frame = people.drop(columns="y") + rng.normal(0, spread, (rows, columns))
    return _shuffled(frame.assign(**{name: subject + 1001}, y=people.y), rng)


def cut_target(rows: int = 400, columns: int = 8, classes: int = 2, seed: int = 0) -> pd.DataFrame:
    """Return classes cut from the column `reading`. For regression, `reading` is cut from the target.

    Parameters
    ----------
    rows : int
        The number of rows.
    columns : int
        The number of features.
    classes : int
        The number of classes, or 0 for regression.
    seed : int
        Seeds the random draws.

    Returns
    -------
    DataFrame
        The features `x0`, `x1` and so on, and the target `y`.

    Examples
    --------
    >>> foldwise.simulate.cut_target(100).shape
    (100, 10)
    """
    rng = np.random.default_rng(seed)
    frame, reading = _noise(rows, columns, classes, rng), rng.normal(100, 15, rows)
    if classes:
        return frame.assign(reading=reading, y=pd.qcut(reading, classes, labels=False))
    return frame.assign(reading=pd.qcut(frame.y, 4, labels=False))


def filled_for_positives(rows: int = 400, columns: int = 8, classes: int = 2, seed: int = 0) -> pd.DataFrame:
    """Return a column `follow_up` that is blank except for class 1, or for regression above 0.

    Parameters
    ----------
    rows : int
        The number of rows.
    columns : int
        The number of features.
    classes : int
        The number of classes, or 0 for regression.
    seed : int
        Seeds the random draws.

    Returns
    -------
    DataFrame
        The features `x0`, `x1` and so on, and the target `y`.

    Examples
    --------
    >>> foldwise.simulate.filled_for_positives(100).shape
    (100, 10)
    """
    rng = np.random.default_rng(seed)
    frame = _noise(rows, columns, classes, rng)
    positive = frame.y == 1 if classes else frame.y > 0
    return frame.assign(follow_up=np.where(positive, rng.normal(size=rows), np.nan))


def label_in_text(rows: int = 400, columns: int = 8, classes: int = 2, seed: int = 0) -> pd.DataFrame:
    """Return a column `note` of random words, among which stands the row's label.

    Parameters
    ----------
    rows : int
        The number of rows.
    columns : int
        The number of features.
    classes : int
        The number of classes, or 0 for regression.
    seed : int
        Seeds the random draws.

    Returns
    -------
    DataFrame
        The features `x0`, `x1` and so on, and the target `y`.

    Examples
    --------
    >>> foldwise.simulate.label_in_text(100).shape
    (100, 10)
    """
    rng = np.random.default_rng(seed)
    frame = _noise(rows, columns, classes, rng)
    y = "kind" + frame.y.astype(str) if classes else (frame.y + 10).round(2)
    words = rng.choice([f"word{k}" for k in range(500)], (rows, 12))
    notes = [" ".join([*row[:6], str(label), *row[6:]]) for row, label in zip(words, y, strict=True)]
    return frame.assign(note=notes, y=y)


def two_cohorts(
    rows: int = 400, columns: int = 8, classes: int = 2, seed: int = 0, *, dated: bool = False
) -> pd.DataFrame:
    """Return an early and a late half with opposite outcomes, and `entry`: a running number, or a date.

    Parameters
    ----------
    rows : int
        The number of rows.
    columns : int
        The number of features.
    classes : int
        The number of classes, or 0 for regression.
    seed : int
        Seeds the random draws.
    dated : bool
        Whether `entry` is a date.

    Returns
    -------
    DataFrame
        The features `x0`, `x1` and so on, and the target `y`.

    Examples
    --------
    >>> foldwise.simulate.two_cohorts(100).shape
    (100, 10)
    """
    rng = np.random.default_rng(seed)
    frame, late = _noise(rows, columns, classes, rng), np.arange(rows) >= rows // 2
    y = np.where(rng.random(rows) < 0.7, late * (classes - 1), frame.y) if classes else frame.y + 2 * late
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(rows) * 1000 // rows, unit="D")
    return frame.assign(entry=days if dated else np.arange(1, rows + 1), y=y)


LEAKS: dict[str, Callable[..., pd.DataFrame]] = {
    "every row twice": copied_rows,
    "every row twice, jittered": partial(copied_rows, jitter=0.02),
    "five visits, telling name": repeated_subjects,
    "five visits, meaningless name": partial(repeated_subjects, name="v17"),
    "target cut from a column": cut_target,
    "column filled only for positives": filled_for_positives,
    "label in a text": label_in_text,
    "running number over two cohorts": two_cohorts,
    "date over two cohorts": partial(two_cohorts, dated=True),
}
