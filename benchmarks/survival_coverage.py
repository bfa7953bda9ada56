"""Default studies of times of which 60% are censored: bias, coverage and false claims of signal.

    python benchmarks/survival_coverage.py [--runs 100] [--rows 400] [SETTING ...]

The truth is the saved model's score on 20,000 new rows, whose status at the horizon is not censored.
"""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from harness import show

import foldwise

HORIZON, NEW_ROWS = 3.0, 20_000
SETTINGS = ("proportional", "curved", "dependent", "noise")
METRICS = ("auc", "brier", "concordance", "uno_concordance")


def ends_and_stops(setting, rows, seed):
    """Return the columns, the times of the events, and those of censoring in an arbitrary unit."""
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.normal(size=(rows, 5))).add_prefix("x").assign(arm=rng.choice(list("abc"), rows))
    linear, stops = 0.7 * x.x0 - 0.4 * x.x1 + 0.5 * (x.arm == "b"), rng.random(rows)
    if setting == "curved":  # log-normal times, whose hazards are not proportional
        return x, np.exp(2.2 - 0.7 * x.x0**2 - 0.6 * x.x1 * (x.x2 > 0) + 0.8 * rng.normal(size=rows)), stops
    ends = 8 * (rng.exponential(size=rows) * np.exp(-linear * (setting != "noise"))) ** 0.8
    return x, ends, stops * np.exp(-0.4 * x.x0 * (setting == "dependent"))


def draw(setting, rows, seed):
    """Return the table that a user would have, and each row's true time."""
    _, ends, stops = ends_and_stops(setting, 50_000, 0)
    scale = np.quantile(ends / stops, 0.4)
    x, ends, stops = ends_and_stops(setting, rows, seed + 1)
    return x.assign(time=np.minimum(ends, scale * stops), event=(ends <= scale * stops) * 1), ends


def one(setting, rows, seed):
    warnings.simplefilter("ignore", foldwise.FoldwiseWarning)
    study = foldwise.compare(draw(setting, rows, seed)[0], "event", followup="time", horizon=HORIZON, jobs=1)
    new, ends = draw(setting, NEW_ROWS, 10**6 + seed)
    risk, claimed = study.model.predict_proba(new)[:, 1], study.results.selected
    score = partial(foldwise.metrics.survival, risk=risk, horizon=HORIZON)
    true = vars(score(time=ends, event=np.ones(NEW_ROWS)))
    true["concordance"] = score(time=new.time, event=new.event).concordance  # it depends on the censoring
    found = {"censored": 1 - new.event.mean(), "bias": risk.mean() - (ends <= HORIZON).mean()}
    found["AUC optimism"] = claimed.score - true["auc"].score
    for name in METRICS:
        found[f"covers {name}"] = claimed.intervals[name][0] <= true[name].score <= claimed.intervals[name][1]
    return found | {"signal": study.results.signal}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", choices=SETTINGS)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--rows", type=int, default=400)
    arguments, lines = parser.parse_args(), []
    with ProcessPoolExecutor() as pool:
        for setting in arguments.settings or SETTINGS:
            runs = pd.DataFrame(pool.map(partial(one, setting, arguments.rows), range(arguments.runs)))
            lines.append({"setting": setting, **runs.mean(), "error of bias": runs.bias.sem()})
            show(lines[-1:])


if __name__ == "__main__":
    main()
