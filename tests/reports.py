"""Small studies for the tests of figures and pages. Their names and labels look like markup."""

import shutil
from functools import cache

import numpy as np
import pandas as pd
from samples import mixed_frame, timed_frame
from studies import QUICK

import foldwise

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
IMAGE, SCRIPT, BOLD = "<img src=x onerror=alert(1)>", "</script>", "[bold]"
TEMPLATE, ENTITY, TAG = "%{x} {{7*7}}", "&lt; $a$", "<b>ill</b>"
FEW_TREES = {"forest": {"n_estimators": [20]}, "xgboost": {"n_estimators": [5, 10]}}


def marked_up_frame():
    frame = mixed_frame(rows=240).replace({"north": ENTITY, "ill": TAG, "well": "<!--well"})
    return frame.rename(columns={"age": IMAGE, "ward": SCRIPT, "dose": TEMPLATE, "y": BOLD})


@cache
def two_class_study():
    learners = "linear,lasso,additive,bayes,cart,ctree,ripper,knn,forest,xgboost"
    frame = marked_up_frame().assign(record=np.arange(240))
    return foldwise.compare(
        frame, BOLD, learners=learners, grids=FEW_TREES, holdout=0.15, cost="2:1", by=SCRIPT, **QUICK
    )


@cache
def survival_study():
    frame = timed_frame().rename(columns={"days": IMAGE, "ward": SCRIPT, "y": TEMPLATE})
    return foldwise.compare(frame, TEMPLATE, followup=IMAGE, learners="additive,cart", by=SCRIPT, **QUICK)


@cache
def text_study():
    """Forty classes, each with words of its own among common ones."""
    rng = np.random.default_rng(0)
    words = [a + b + c for a in "bcdfghklmnpr" for b in ("ana", "oto", "ilu") for c in "bdgkmptz"]
    classes = np.repeat(np.arange(40), rng.integers(8, 16, 40))
    notes = [" ".join([*rng.choice(words[4 * k : 4 * k + 8], 3), *rng.choice(words, 9)]) for k in classes]
    frame = pd.DataFrame({"note": notes, "y": [f"Department of medicine {k}" for k in classes]})
    return foldwise.compare(frame.sample(frac=1, random_state=0), "y", learners="bayes", text="note", **QUICK)


@cache
def regression_study():
    return foldwise.compare(mixed_frame("regression"), "y", learners="linear,cart", **QUICK)


@cache
def validation():
    """The two-class model on rows in which a column has moved, with subgroups and an existing score."""
    frame = marked_up_frame()
    frame = frame.assign(**{IMAGE: frame[IMAGE] + 8, "<i>old</i>": frame[IMAGE].fillna(50) / 100})
    return foldwise.validate(two_class_study().model, frame, by=SCRIPT, against="<i>old</i>")


STUDIES = {"two classes": two_class_study, "text": text_study, "regression": regression_study}
