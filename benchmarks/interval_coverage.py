"""Do a study's intervals and tests keep their promises? A simulation with known truth.

The folds, the choice of candidate, the intervals and the tests are foldwise's own. The learners are
closed-form stand-ins, so that thousands of nested studies take minutes. There are two, each with seven
candidates and its own seven columns; the two sets of columns are equally informative.

    python benchmarks/interval_coverage.py [--runs 400] [--only TEXT]
"""

import argparse
from dataclasses import dataclass

import numpy as np
from harness import show
from scipy.signal import lfilter

from foldwise.core.options import Options
from foldwise.core.prediction import Calibration, Prediction
from foldwise.core.task import Outcome, Task
from foldwise.metrics.contenders import against_best
from foldwise.splits.design import Design, OuterFold, Split, draw_design
from foldwise.tuning.plan import plan_fits
from foldwise.tuning.policy import SelectionPolicy
from foldwise.tuning.ranking import against_baseline
from foldwise.tuning.selection import best_candidate, sample_of

WIDTH = 7
EFFECTS = np.tile(0.6 ** np.arange(WIDTH), 2) / np.linalg.norm(0.6 ** np.arange(WIDTH))
LEARNERS = {"a": slice(0, WIDTH), "b": slice(WIDTH, 2 * WIDTH)}
# The columns that each candidate uses: none for the baseline, then the first 1 to 7 of each learner's.
USES = np.vstack([np.zeros(2 * WIDTH), np.kron(np.eye(2), np.tri(WIDTH))])
POPULATION = 30_000


@dataclass(frozen=True)
class Setting:
    """`likeness` is the correlation of rows in a group of `group_size`, or of neighbours in time."""

    name: str
    rows: int
    signal: float = 1.0
    positives: float | None = 0.5  # None is regression
    metric: str | None = None
    repeats: int | None = None
    kind: str = "folds"
    group_size: int = 1
    likeness: float = 0.0


SETTINGS = (
    Setting("60 rows", 60),
    Setting("200 rows", 200),
    Setting("200 rows, 5 x 1", 200, repeats=1),
    Setting("1,500 rows", 1_500, signal=0.5),
    Setting("6,000 rows", 6_000, signal=0.5),
    Setting("10 positives in 200", 200, signal=2.0, positives=0.05),
    Setting("near-perfect, 100 rows", 100, signal=3.8),
    Setting("40 groups of 5", 200, group_size=5, likeness=0.9),
    Setting("10 groups of 40", 400, group_size=40, likeness=0.3),
    Setting("time, 400 rows", 400, kind="time"),
    Setting("time, autocorrelated", 400, kind="time", likeness=0.7),
    Setting("single split, 2,100 rows", 2_100, kind="single"),
    Setting("regression, 100 rows", 100, signal=0.8, positives=None),
    Setting("regression, 1,500 rows", 1_500, signal=0.3, positives=None),
    Setting("regression, 40 groups of 5", 200, signal=0.8, positives=None, group_size=5, likeness=0.7),
    Setting("regression, time", 400, signal=0.8, positives=None, kind="time", likeness=0.5),
    Setting("R², 200 rows", 200, signal=0.8, positives=None, metric="r2"),
    Setting("rank correlation, 100 rows", 100, signal=0.8, positives=None, metric="rank_correlation"),
    Setting("rank correlation, 40 groups", 200, 0.8, None, "rank_correlation", group_size=5, likeness=0.7),
    Setting("accuracy, near-perfect", 100, signal=3.8, metric="accuracy"),
    Setting("log-loss, near-perfect", 100, signal=3.8, metric="log_loss"),
    Setting("F1, 40 positives in 200", 200, signal=1.5, positives=0.2, metric="f1"),
)


def draw(setting, signal, rng):
    """Return columns, an outcome, and groups or None. However rows depend, each has one distribution."""
    noise, groups = rng.normal(size=(setting.rows, 2 * WIDTH + 1)), None
    if setting.group_size > 1:
        groups = np.arange(setting.rows) // setting.group_size
        shared = rng.normal(size=noise.shape)[groups]
        noise = np.sqrt(setting.likeness) * shared + np.sqrt(1 - setting.likeness) * noise
    elif setting.likeness:
        noise = lfilter([np.sqrt(1 - setting.likeness**2)], [1, -setting.likeness], noise, axis=0)
    latent, x = noise[:, 0], noise[:, 1:]
    if setting.positives is None:
        return x, Outcome(latent + signal * x @ EFFECTS), groups
    y = (latent > np.quantile(latent, 1 - setting.positives)).astype(np.int64)
    return x + signal * np.outer(y, EFFECTS), Outcome(y, Task.of(2)), groups


def fit(x, y, n_classes):
    """Return weights and intercepts of a naive linear model for each candidate."""
    mean = y.mean()
    centred = y - mean
    if n_classes:
        slopes = centred @ x / max(centred @ centred, 1e-9)
        centres = x.mean(axis=0) + (0.5 - mean) * slopes
        start = np.log((y.sum() + 0.5) / (len(y) - y.sum() + 0.5))
    else:
        slopes, centres, start = centred @ x / len(y), x.mean(axis=0), mean
    weights = USES * slopes
    return weights, start - weights @ centres


def predict(model, x, policy, candidates=slice(None)):
    """Return the prediction of some candidates, or of one."""
    weights, intercepts = model
    scores = (weights[candidates] @ x.T + intercepts[candidates, None])[..., None]
    if policy.task.n_classes:
        scores = np.concatenate([np.zeros_like(scores), scores], axis=-1)
    return policy.decision.decide(Calibration().apply(scores))


def design_for(setting, outcome, groups, seed):
    """Draw the folds. A single split is laid out as it would be for a table a hundred times as long."""
    if setting.kind == "single":
        part = np.arange(setting.rows) % 7
        inner, outer = (Split(np.flatnonzero(part > 1), np.flatnonzero(part == held)) for held in (0, 1))
        return Design("single", (OuterFold(outer, (inner,), 0, 0),), (inner, outer))
    times = np.arange(setting.rows) if setting.kind == "time" else None
    return draw_design(outcome, groups, times, None, setting.repeats, seed)


def study(setting, signal, policy, population, seed):
    """Run one nested study, and check what it claims against the saved model's score on a population."""
    x, outcome, groups = draw(setting, signal, np.random.default_rng([seed, int(signal > 0)]))
    design, metric = design_for(setting, outcome, groups, seed), policy.metric
    plan = plan_fits(design)
    models = [fit(x[one.train], outcome.y[one.train], policy.task.n_classes) for one in plan.fits]
    predictions = {split: predict(models[at[0]], x[split.test], policy) for split, at in plan.places.items()}
    merits = {
        split: metric.sign * metric.score(outcome.take(split.test), p) for split, p in predictions.items()
    }

    def choose(splits, candidates):
        table = np.array([merits[split][candidates] for split in splits])
        return candidates[best_candidate(np.stack([table, table], axis=-1))]

    def outer(candidates):
        folds = [(predictions[nest.outer], choose(nest.inner, candidates)) for nest in design.nests]
        return [Prediction(p.values[c], None if p.labels is None else p.labels[c]) for p, c in folds]

    every = np.arange(1, len(USES))
    sample = sample_of([nest.outer for nest in design.nests], outcome, groups, design.repeats)
    selected = outer(every)
    estimate = sample.measure(metric, selected).estimate
    final = fit(x, outcome.y, policy.task.n_classes)

    def true_score(candidates):
        saved = predict(final, population[0], policy, choose(design.final, candidates))
        return metric.score(population[1], saved)

    best = max(LEARNERS, key=lambda name: metric.sign * true_score(every[LEARNERS[name]]))
    rivals = {name: sample.measure(metric, outer(every[columns])) for name, columns in LEARNERS.items()}
    return {
        "covered": estimate.low <= true_score(every) <= estimate.high,
        "kept": against_best(sample, metric, rivals).get(best, 1) >= 0.05,
        "width": estimate.high - estimate.low,
        "beats": against_baseline(sample, policy, selected, outer([0]))[2],
        "different": sample.difference(metric, rivals, "a", "b").distinct,
    }


def simulate(setting, runs):
    """Return a row of the table. The test of two equal learners is taken with no adjustment."""
    policy = SelectionPolicy.of(
        Task.of(0 if setting.positives is None else 2), Options(metric=setting.metric)
    )
    row = {"setting": setting.name}
    for case, signal, claim in (("noise", 0.0, "false claims"), ("signal", setting.signal, "power")):
        population = draw(
            Setting("", POPULATION, positives=setting.positives), signal, np.random.default_rng(runs)
        )
        results = [study(setting, signal, policy, population, seed) for seed in range(runs)]
        mean = {key: np.nanmean([result[key] for result in results]) for key in results[0]}
        row[f"{case}: coverage"] = f"{mean['covered']:.1%}"
        row[f"{case}: width"] = f"{mean['width']:.3f}"
        row[f"{case}: best kept"] = f"{mean['kept']:.1%}"
        row[claim] = f"{mean['beats']:.1%}"
        row[f"{case}: equals told apart"] = f"{mean['different']:.1%}"
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--only", default="", help="run the settings whose name holds this text")
    arguments = parser.parse_args()
    show([simulate(setting, arguments.runs) for setting in SETTINGS if arguments.only in setting.name])


if __name__ == "__main__":
    main()
