"""How often a study with few events saves a model whose risks are flattened."""

import argparse
from collections import Counter

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import foldwise


def table(rows, columns, rng):
    """Return a table with about 6% of events and an AUC of 0.8, and each row's true risk."""
    x = rng.normal(size=(rows, columns))
    risk = expit(-3.35 + x[:, :4] @ [0.8, 0.7, 0.5, 0.45])
    return pd.DataFrame(x).add_prefix("x").assign(y=(rng.random(rows) < risk).astype(int)), risk


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--columns", type=int, default=10)
    parser.add_argument("--learners")
    parser.add_argument("--repeats", type=int)
    given = parser.parse_args()
    new, risk = table(20_000, given.columns, np.random.default_rng(10**6))
    flat, areas = Counter(), []
    for seed in range(given.first_seed, given.first_seed + given.tables):
        frame = table(400, given.columns, np.random.default_rng(seed))[0]
        model = foldwise.compare(frame, "y", learners=given.learners, repeats=given.repeats).model
        predicted = model.predict_proba(new)[:, 1]
        flat[model.learner] += predicted.std() < risk.std() / 3
        areas.append(roc_auc_score(new.y, predicted))
    print(f"True AUC {roc_auc_score(new.y, risk):.3f}, with {400 * risk.mean():.0f} events in 400 rows.")
    print(f"Mean AUC of the saved models: {np.mean(areas):.3f}.")
    print(f"Under a third of the true spread: {flat.total()} of {given.tables}. {dict(+flat)}")


if __name__ == "__main__":
    main()
