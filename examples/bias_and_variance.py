"""A small k is noisy and a large k is blurred, so the error in the probabilities is U-shaped in k.

Training error cannot find the bottom: it is always 0 at k = 1.
"""

import numpy as np
import pandas as pd
import plotly.express as px

from foldwise import simulate
from foldwise.models import KNNClassifier


def main(draws=50, ks=(1, 3, 7, 15, 31, 63, 127, 255)):
    problem = simulate.two_gaussians()
    new = problem.sample(300, seed=draws)[problem.columns].to_numpy()
    truth = problem.predict_proba(new)[:, 1]
    samples = [problem.sample(400, seed) for seed in range(draws)]
    rows = {}
    for k in ks:
        models = [KNNClassifier(k).fit(sample[problem.columns].to_numpy(), sample.y) for sample in samples]
        proba = np.array([model.predict_proba(new)[:, 1] for model in models])
        variance, total = proba.var(axis=0, ddof=1).mean(), ((proba - truth) ** 2).mean()
        rows[k] = {"squared bias": total - variance, "variance": variance, "total": total}
    table = pd.DataFrame(rows).T.rename_axis("k")
    print(table.round(4))
    print("\nError rates on one sample:", models[0].error_curve(ks).round(3), sep="\n")

    labels = {"value": "squared error of the probability", "variable": ""}
    px.line(table, log_x=True, markers=True, labels=labels).write_html("bias_and_variance.html")
    return table


if __name__ == "__main__":
    main()
