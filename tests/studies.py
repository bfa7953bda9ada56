"""Small studies that many tests share, and the command line in a process of its own."""

import os
import subprocess
import sys
import warnings
from functools import cache

import numpy as np
from samples import GRADES, graded_frame, mixed_frame, timed_frame

import foldwise

QUICK = {"folds": 3, "repeats": 1, "jobs": 1}


def quick_study(frame, **options):
    """Study column `y` with the least effort that a study allows."""
    with warnings.catch_warnings(action="ignore", category=foldwise.FoldwiseWarning):
        return foldwise.compare(frame, "y", **QUICK | options)


@cache
def shared_study(task="binary", learners=None):
    """Study the mixed sample, with every learner unless some are named."""
    return quick_study(mixed_frame(task), learners=learners)


def _with_notes(frame):
    words = np.random.default_rng(0).choice(["fever", "cough", "sleep", "mild", "night"], (2, len(frame), 6))
    notes, others = (list(map(" ".join, own)) for own in words)
    return frame.assign(
        note=notes + np.where((frame.y == "ill") ^ (frame.index % 7 == 0), " worse", "").astype(object),
        other=others,
    )


_SUMS = "linear,lasso,additive,cart,boost"
OTHER_STUDIES = {
    "skewed": lambda: (mixed_frame("regression").assign(y=lambda f: 1e4 * np.exp(f.y)), _SUMS, {}),
    "survival": lambda: (timed_frame(), f"{_SUMS},forest", {"followup": "days"}),
    "ordinal": lambda: (graded_frame(), _SUMS, {"ordinal": "y=" + "<".join(GRADES)}),
    "components": lambda: (mixed_frame(), "lda,bayes,c50", {"components": 3, "screen": 4, "cost": "4:1"}),
    "costs": lambda: (
        mixed_frame("many"),
        "lda,bayes,c50_rules",
        {"cost": "actual=severe predicted=mild cost=5"},
    ),
    "text": lambda: (_with_notes(mixed_frame()), "linear,bayes,cart,lda", {"text": "note,other"}),
}


@cache
def other_study(kind):
    """Blend a few learners, for a kind of target or option that `shared_study` lacks."""
    frame, learners, options = OTHER_STUDIES[kind]()
    return quick_study(frame, learners=learners, select="blend", **options)


def outputs(model, data):
    """Return a model's probabilities or amounts."""
    return model.apply(model.encode(data)).values


def python(code, *arguments, **environment):
    """Start Python code in a new process, with its output piped."""
    return subprocess.Popen(
        [sys.executable, "-c", code, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
    )


def finished(process, seconds=120):
    """Return the standard output of a process that has to succeed in time."""
    try:
        out, err = process.communicate(timeout=seconds)
    finally:
        process.kill()
    assert process.returncode == 0, err
    return out
