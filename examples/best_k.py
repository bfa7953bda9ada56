"""The best k grows with the rows, and more slowly than they do.

In d dimensions theory gives the rate n ** (4 / (d + 4)), but not the constant, so cross-validate.
"""

import numpy as np
import pandas as pd
import plotly.express as px

from foldwise import simulate
from foldwise.models import KNNClassifier


def best_k(problem, rows, draws):
    """Return the k whose leave-one-out probabilities come closest to the true posterior."""
    ks = np.unique(np.geomspace(1, min(rows // 2, 600), 40).astype(int))
    losses = np.zeros(len(ks))
    for seed in range(draws):
        sample = problem.sample(rows, seed)
        proba = KNNClassifier().fit(sample[problem.columns], sample.y).leave_one_out(ks)
        losses += ((proba - problem.predict_proba(sample)) ** 2).mean(axis=(1, 2))
    return ks[losses.argmin()]


def main(sizes=(100, 300, 1000, 3000, 10_000), draws=4):
    problem = simulate.two_gaussians()
    table = pd.DataFrame({"rows": sizes, "best k": [best_k(problem, rows, draws) for rows in sizes]})
    rate = np.polyfit(np.log(table["rows"]), np.log(table["best k"]), 1)[0]
    print(table, f"The best k grows as n ** {rate:.2f}. For two dimensions, theory says 0.67.", sep="\n")
    px.line(table, "rows", "best k", log_x=True, log_y=True, markers=True).write_html("best_k.html")
    return table


if __name__ == "__main__":
    main()
