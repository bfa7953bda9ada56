"""Why trees split on entropy or Gini: misclassification error can miss a useful split.

It is a straight line on each side of a half, so it gains nothing unless a branch's majority changes.
"""

import numpy as np
import pandas as pd
import plotly.express as px

from foldwise.models import entropy, gini, information_gain, misclassification_error

MEASURES = {"entropy": entropy, "Gini": gini, "misclassification": misclassification_error}
SPLITS = {  # each branch's counts of two classes
    "two branches of 3 to 1": [[150, 50], [50, 150]],
    "one pure branch, one even": [[200, 0], [200, 200]],
}


def main(points=101):
    gains = {
        name: {split: information_gain(branches, measure) for split, branches in SPLITS.items()}
        for name, measure in MEASURES.items()
    }
    table = pd.DataFrame(gains)
    print("Gain", table.round(3), sep="\n")

    proportions = pd.Index(np.linspace(0, 1, points), name="proportion of one class")
    curves = {name: [measure([p, 1 - p]) for p in proportions] for name, measure in MEASURES.items()}
    figure = px.line(pd.DataFrame(curves, proportions), labels={"value": "impurity", "variable": ""})
    figure.write_html("impurity.html")
    return table


if __name__ == "__main__":
    main()
