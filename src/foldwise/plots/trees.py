"""A tree as a diagram and as flows of rows."""

import heapq
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from foldwise.core.errors import InputError
from foldwise.core.formatting import number
from foldwise.explain.probe import StudyLike, learner_in
from foldwise.models.trees.display import Tree
from foldwise.plots import style
from foldwise.plots.style import escaped, figure, wrapped

_MAX_ENDS = 20


def _tree_of(source: Any, learner: str | None) -> Tree:
    if isinstance(source, StudyLike):
        source = source.models[learner_in(source.results, learner)]
    found = getattr(source, "tree_", None) or getattr(source, "readable", source)
    if not isinstance(found, Tree):
        raise InputError("This model is not a single tree. Those of cart, ctree and c50 are.")
    return found


def _top(tree: Tree, depth: int) -> pd.DataFrame:
    """Return the nodes that fit in a figure, opening the largest first. `end` marks where a branch stops."""
    nodes = tree.table().set_index("node")
    children, ends = nodes.groupby("parent").groups, 1
    opened: set[int] = set()
    waiting = [(0.0, nodes.index[0])]
    while waiting:
        node = heapq.heappop(waiting)[1]
        below = children.get(node, ())
        if len(below) and nodes.depth[node] < depth and (not opened or ends + len(below) <= _MAX_ENDS + 1):
            opened.add(node)
            ends += len(below) - 1
            for child in below:
                heapq.heappush(waiting, (-nodes.rows[child], child))
    nodes = nodes[nodes.parent.isin([-1, *opened])]
    classes = (tree.inputs.output or tree.inputs).classes
    if classes:
        prefix = "p" if f"p_{classes[0]}" in nodes and tree.inputs.output else "share"
        fractions = [nodes.at[node, f"{prefix}_{label}"] for node, label in nodes.prediction.items()]
        outcome = [
            f"{wrapped(label, 18, 1)} ({fraction:.0%})"
            for label, fraction in zip(nodes.prediction, fractions, strict=True)
        ]
        few = len(classes) <= len(style.PALETTE)
        shade = [style.colour(classes.index(label) if few else 0) for label in nodes.prediction]
    else:
        outcome = [number(value) for value in nodes.prediction]
        shade = np.where(nodes.prediction > nodes.prediction.iloc[0], style.VERMILION, style.BLUE).tolist()
    nodes = nodes.assign(end=~nodes.index.isin(opened), outcome=outcome, shade=shade)
    notes = [f"{wrapped(n.condition, 60, 6)}<br>{n.rows:,.0f} rows: {n.outcome}" for n in nodes.itertuples()]
    return nodes.assign(note=notes)


def _heights(nodes: pd.DataFrame) -> pd.Series:
    """Give each end a line of its own, and put each split midway between its branches."""
    heights = (nodes.end.cumsum() - 1).astype(float)
    for node in reversed(nodes.index[~nodes.end]):
        below = heights[nodes.parent == node]
        heights[node] = (below.min() + below.max()) / 2
    return heights


def _labels(x: Any, y: Any, texts: list[str], position: str, shade: str = style.INK) -> style.Spec:
    look: style.Spec = {
        "textposition": position,
        "textfont": {"size": 11, "color": shade},
        "cliponaxis": False,
    }
    return style.line(x, y, mode="text", text=texts, hoverinfo="skip", **look)


def tree(source: Any, learner: str | None = None, *, depth: int = 4) -> go.Figure:
    """Draw the top of a tree from left to right, to `depth` splits and about 20 ends.

    Parameters
    ----------
    source : Study, Model, fitted tree estimator or Tree
        What holds the tree.
    learner : str, optional
        A learner of the study. The default is the selected one.
    depth : int
        The most splits from the root.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="cart", repeats=1)
    >>> figure = foldwise.plots.tree(study, "cart")
    """
    nodes = _top(_tree_of(source, learner), depth)
    nodes = nodes.assign(y=_heights(nodes))
    branches, ends = nodes.iloc[1:], nodes[nodes.end]
    forks = nodes.y[branches.parent].to_numpy()
    x = style.joined((d - 1, d - 1, d) for d in branches.depth)
    y = style.joined((fork, own, own) for fork, own in zip(forks, branches.y, strict=True))
    outcomes = [
        f"<b>{n.outcome}</b><br>{n.rows:,.0f} rows{'' if n.leaf else ', splits further'}"
        for n in ends.itertuples()
    ]
    marker = {
        "color": nodes.shade.tolist(),
        "size": (7 + 11 * np.sqrt(nodes.rows / nodes.rows.max())).tolist(),
        "symbol": np.where(nodes.leaf, "square", "circle").tolist(),
        "opacity": 1,
    }
    traces = [
        style.line(x, y, hoverinfo="skip", line={"color": style.FAINT, "width": 1.2}),
        style.dots(nodes.depth, nodes.y, marker=marker, **style.hover(nodes.note)),
        _labels(
            branches.depth - 0.94,
            branches.y - 0.07,
            [wrapped(c, 22) for c in branches.condition],
            "top right",
        ),
        _labels(ends.depth + 0.07, ends.y, outcomes, "middle right"),
    ]
    if "p_value" in nodes:
        tested = nodes[~nodes.end]
        texts = [escaped("p < 0.001" if p < 0.001 else f"p = {p:.3f}") for p in tested.p_value]
        traces.append(_labels(tested.depth - 0.05, tested.y + 0.08, texts, "bottom left", style.MUTED))
    across = nodes.depth.max() + 1
    x_axis, y_axis = (
        style.HIDDEN | {"range": [-0.4, across]},
        style.HIDDEN | {"range": [len(ends) - 0.4, -0.9]},
    )
    return figure(traces, x_axis, y_axis, 50 + 44 * len(ends), int(165 * (across + 0.4)))


def sankey(source: Any, learner: str | None = None, *, depth: int = 3) -> go.Figure:
    """Draw the top of a tree as flows, each as wide as its training rows.

    Parameters
    ----------
    source : Study, Model, fitted tree estimator or Tree
        What holds the tree.
    learner : str, optional
        A learner of the study. The default is the selected one.
    depth : int
        The most splits from the root.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="cart", repeats=1)
    >>> figure = foldwise.plots.sankey(study, "cart")
    """
    nodes = _top(_tree_of(source, learner), depth)
    branches = nodes.iloc[1:]
    if branches.empty:
        raise InputError("The tree has no split, so there is no flow to draw.")
    trace = {
        "type": "sankey",
        "arrangement": "fixed",
        "textfont": {"size": 11, "shadow": "none"},
        "node": {
            "label": [
                wrapped(n.condition, 22) + f"<br><b>{n.outcome}</b>" * n.end for n in nodes.itertuples()
            ],
            "color": nodes.shade.tolist(),
            "customdata": nodes.note.tolist(),
            "hovertemplate": "%{customdata}<extra></extra>",
            "align": "left",
            "pad": 42,
            "thickness": 10,
            "line": {"width": 0},
        },
        "link": {
            "source": nodes.index.get_indexer(branches.parent),
            "target": np.arange(1, len(nodes)),
            "value": branches.rows,
            "color": [style.tint(shade, 0.2) for shade in branches.shade],
            "hoverinfo": "skip",
        },
    }
    # The last column's labels are written to its left, so the column before it needs room for two.
    margin = style.MARGIN | {"t": 24, "b": 24}
    return figure(
        [trace],
        style.HIDDEN,
        style.HIDDEN,
        180 + 48 * int(nodes.end.sum()),
        290 * int(nodes.depth.max()),
        margin=margin,
    )
