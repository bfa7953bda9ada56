"""Exact kNN against scikit-learn, oneDAL and FAISS, and choosing k against `GridSearchCV`.

Every time covers fitting and then predicting, on the same threads. Ratios above 1 favour foldwise.
Needs `scikit-learn-intelex` and `faiss-cpu`.
"""

import argparse
from functools import partial

import faiss
import numpy as np
from harness import race, show, synthetic
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearnex.neighbors import KNeighborsClassifier as OneDalClassifier
from threadpoolctl import threadpool_limits

import foldwise
from foldwise.models import KNNClassifier

# Training rows, queries, columns, k and metric. FAISS and oneDAL race from 10 to 100 Euclidean columns.
SHAPES = [
    *((50_000, 10_000, columns, 5, "euclidean") for columns in (10, 20, 50, 100)),
    (5_000, 5_000, 30, 5, "euclidean"),
    (1_000, 1_000, 20, 5, "euclidean"),
    (300, 300, 13, 5, "euclidean"),
    (300, 300, 1_000, 5, "euclidean"),
    (50_000, 10_000, 30, 100, "euclidean"),
    (200_000, 50_000, 2, 5, "euclidean"),
    *((50_000, 10_000, columns, 5, "euclidean") for columns in (3, 5, 8)),
    (10_000, 2_000, 1_000, 5, "euclidean"),
    (20_000, 2_000, 4, 5, "manhattan"),
    (20_000, 2_000, 30, 5, "manhattan"),
    (20_000, 2_000, 30, 5, "cosine"),
]


def with_estimator(estimator, x, y, new):
    return estimator.fit(x, y).predict(new)


def with_faiss(k, x, y, new):
    index = faiss.IndexFlatL2(x.shape[1])
    index.add(x.astype(np.float32))
    return (y[index.search(new.astype(np.float32), k)[1]].mean(axis=1) > 0.5).astype(int)


def search_row(rows, queries, columns, k, metric, jobs):
    frame, y = synthetic(rows + queries, columns)
    x, new = np.split(np.ascontiguousarray(frame), [rows])
    settings = {"n_neighbors": k, "metric": metric, "n_jobs": jobs}
    ways = {
        "foldwise": partial(with_estimator, KNNClassifier(**settings)),
        "scikit-learn": partial(with_estimator, KNeighborsClassifier(**settings)),
    }
    if metric == "euclidean" and 10 <= columns <= 100:
        ways["oneDAL"] = partial(with_estimator, OneDalClassifier(algorithm="brute", **settings))
        ways["FAISS"] = partial(with_faiss, k)
    for way in ways.values():
        way(x, y[:rows], new[:8])
    times, labels, mb = race({name: partial(way, x, y[:rows], new) for name, way in ways.items()}, 10)
    ours = times.pop("foldwise")
    return {
        "rows": rows,
        "queries": queries,
        "columns": columns,
        "k": k,
        "metric": metric,
        "seconds": ours,
        "same labels": (labels["foldwise"] == labels["scikit-learn"]).mean(),
        "fastest peer": min(times.values()) / ours,
        **{name: seconds / ours for name, seconds in times.items()},
        **{f"{name} MB": size for name, size in mb.items()},
    }


def choosing_row(rows, columns, jobs):
    """Race a nested study, audit and all, against a plain search, which does a third of the fits."""
    frame, y = synthetic(rows, columns)
    ks = list(range(1, 101))

    def ours():
        grids = {"knn": {"n_neighbors": ks}}
        study = foldwise.compare(frame.assign(y=y), "y", learners=["knn"], grids=grids, repeats=1, jobs=jobs)
        return study.models["knn"].members[0].fitted.settings["n_neighbors"]

    def theirs():
        search = GridSearchCV(
            make_pipeline(StandardScaler(), KNeighborsClassifier(n_jobs=jobs)),
            {"kneighborsclassifier__n_neighbors": ks},
            scoring="roc_auc",
            cv=StratifiedKFold(5, shuffle=True, random_state=0),
        )
        return ks[search.fit(frame.to_numpy(), y).best_index_]

    def left_out():
        curve = KNNClassifier(scale="standard", n_jobs=jobs).fit(frame, y).error_curve(ks)
        return ks[curve.leave_one_out.argmin()]

    ours()
    times, chosen, _ = race({"nested study": ours, "leave-one-out": left_out, "GridSearchCV": theirs})
    slow = times.pop("GridSearchCV")
    return {
        "rows": rows,
        "columns": columns,
        **{name: slow / seconds for name, seconds in times.items()},
        **{f"k by {name}": k for name, k in chosen.items()},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=float, default=1.0, help="multiply every number of rows by this")
    parser.add_argument("--jobs", type=int, default=1, help="threads for everyone")
    arguments = parser.parse_args()
    size, jobs = arguments.size, arguments.jobs

    def scaled(rows):
        return max(300, round(rows * size))

    faiss.omp_set_num_threads(jobs)
    with threadpool_limits(jobs):
        show([search_row(scaled(rows), scaled(queries), *rest, jobs) for rows, queries, *rest in SHAPES])
        show([choosing_row(rows, 20, jobs) for rows in sorted({scaled(1_000), scaled(5_000)})])


if __name__ == "__main__":
    main()
