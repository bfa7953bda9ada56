"""Small seeded tables for the tests."""

import numpy as np
import pandas as pd

from foldwise.core.task import Task
from foldwise.learners.catalogue import catalogue

TASKS = {"binary": 2, "many": 3, "regression": 0}


def mixed_frame(task="binary", rows=150, seed=0, blanks=0.05):
    """Numbers and categories with some blank cells, and a column `y` that depends on both."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.normal(50, 10, rows).round(1),
            "dose": rng.lognormal(size=rows).round(3),
            "noise": rng.normal(size=rows),
            "ward": rng.choice(["north", "south", "east", "west"], rows),
            "smoker": rng.choice(["no", "yes"], rows),
        }
    )
    signal = (
        (frame.age - 50) / 10 + (frame.ward == "north") + (frame.smoker == "yes") + rng.normal(0, 0.7, rows)
    )
    labels = {"binary": ["well", "ill"], "many": ["mild", "grave", "severe"]}.get(task)
    y = signal if labels is None else pd.qcut(signal, len(labels), labels=labels).astype(str)
    return frame.mask(rng.random(frame.shape) < blanks).assign(y=y)


def learner_names(task):
    """The built-in learners that can run on a task."""
    return [name for name, learner in catalogue().items() if isinstance(Task.of(TASKS[task]), learner.task)]


EVERY_LEARNER_AND_TASK = [(name, task) for task in TASKS for name in learner_names(task)]


def same_sets(first, second):
    """Whether two labellings part the rows alike."""
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


TIMED_ESTIMATORS = ("CoxRegression", "SurvivalForest")  # their `y` has two columns
GRADES = ["none", "mild", "grave", "fatal"]


def graded_frame(rows=150, seed=0):
    """The mixed sample with classes whose order is neither that of the alphabet nor that of their sizes."""
    frame = mixed_frame("regression", rows, seed)
    return frame.assign(y=pd.qcut(frame.y, [0, 0.2, 0.55, 0.7, 1], labels=GRADES).astype(str))


def timed_frame(rows=150, seed=0):
    """The mixed sample with an event `y` at `days`, about a third of which are censored."""
    frame, rng = mixed_frame("regression", rows, seed), np.random.default_rng([seed, 1])
    ends, stops = rng.exponential(400 * np.exp(-frame.y)), rng.uniform(0, 900, rows)
    return frame.assign(days=np.ceil(np.minimum(ends, stops)), y=(ends <= stops).astype(int))
