"""The lasso path against scikit-learn's and glmnet's, on the same 100 penalties and one thread.

    python benchmarks/lasso_speed.py

Each error is the largest difference in a coefficient from glmnet's at its tightest tolerance. scikit-learn
is timed at its default tolerance, and at the first that is right to 1e-4.
"""

import tempfile
import warnings
from pathlib import Path

import numpy as np
from harness import race, run_r, show
from scipy import sparse
from sklearn.linear_model import lasso_path
from threadpoolctl import threadpool_limits

from foldwise.core.task import Outcome
from foldwise.models.linear.elastic_net import elastic_net_path
from foldwise.models.linear.likelihood import Likelihood

SHAPES = [(5_000, 50, 1), (100_000, 100, 1), (20_000, 500, 1), (200, 5_000, 1), (500, 20_000, 1)]
SHAPES += [(5_000, 10_000, 0.005)]

_GLMNET = """
given <- commandArgs(TRUE)
rows <- as.integer(given[2]); read <- function(name) readBin(file.path(given[1], name), "double", 1e9)
x <- matrix(read("x"), rows); y <- read("y"); lambda <- read("lambda")
if (mean(x != 0) < 0.5) x <- Matrix::Matrix(x, sparse = TRUE)
run <- function(...) glmnet::glmnet(x, y, lambda = lambda, standardize = FALSE, ...)
writeBin(as.numeric(run(thresh = 1e-15, maxit = 1e8)$beta), file.path(given[1], "beta"))
cat(jsonlite::toJSON(timed(run()), auto_unbox = TRUE))
"""


def measure(rows, columns, density):
    """Return one shape's times and errors. Neighbouring dense columns have a correlation of 0.5."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns))
    if density < 1:  # centred by pairs of rows, since scikit-learn's path has no intercept
        x *= rng.random(x.shape) < density
        x[1::2] = -x[::2]
    else:
        for j in range(1, columns):
            x[:, j] = 0.5 * x[:, j - 1] + np.sqrt(0.75) * x[:, j]
        x -= x.mean(axis=0)
    y = x[:, rng.choice(columns, 30, replace=False)] @ rng.normal(size=30)
    y += rng.normal(0, y.std() / 2, rows)
    y = (y - y.mean()) / y.std()
    ratios = np.geomspace(1, 0.001 if rows > columns else 0.01, 100)
    penalties = ratios * abs(x.T @ y).max() / rows
    with tempfile.TemporaryDirectory() as folder:
        for name, array in {"x": x.T, "y": y, "lambda": penalties}.items():
            array.tofile(Path(folder) / name)
        glmnet = run_r(_GLMNET, folder, rows)["seconds"]
        exact = np.fromfile(Path(folder) / "beta").reshape(len(ratios), columns)
    x = sparse.csc_array(x) if density < 1 else x

    def ours():
        return np.array(elastic_net_path(x, Likelihood(Outcome(y)), ratios))[:, 1:, 0]

    def theirs(tolerance):
        return lambda: lasso_path(x, y, alphas=penalties, tol=tolerance, max_iter=100_000)[1].T

    ours()
    tolerance = next(t for t in 10.0 ** -np.arange(4, 12) if abs(theirs(t)() - exact).max() < 1e-4)
    timed = race({"foldwise": ours, "default": theirs(1e-4), "to 1e-4": theirs(tolerance)})
    own = timed.seconds["foldwise"]
    return {
        "shape": f"{rows:,} x {columns:,}" + " sparse" * (density < 1),
        "seconds": own,
        "error": abs(timed.results["foldwise"] - exact).max(),
        "scikit-learn's error": abs(timed.results["default"] - exact).max(),
        **{f"scikit-learn, {name}": timed.seconds[name] / own for name in ("default", "to 1e-4")},
        "glmnet": glmnet / own,
    }


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        show([measure(*shape) for shape in SHAPES])
