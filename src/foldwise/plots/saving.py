"""Figures as files."""

from pathlib import Path

import plotly.graph_objects as go

from foldwise.core.errors import FoldwiseError, InputError
from foldwise.io.atomic import replacing

_FORMATS = ("svg", "png", "pdf")


def save(figure: go.Figure, path: str | Path, *, width: int = 720) -> None:
    """Write a figure as SVG, PNG or PDF, by the path's ending. It takes the `figures` extra, and Chrome.

    Parameters
    ----------
    figure : Figure
        Any figure of this package.
    path : str or Path
        Where to write it.
    width : int
        In pixels.

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
    >>> foldwise.plots.save(foldwise.plots.roc(study), "roc.svg")  # doctest: +SKIP
    """
    path = Path(path)
    form = path.suffix.lower().removeprefix(".")
    if form not in _FORMATS:
        raise InputError(f"Cannot save a figure as '{path.name}': the name must end in .svg, .png or .pdf.")
    try:
        import kaleido
    except ImportError as error:
        raise FoldwiseError("Saving a figure takes Kaleido: pip install 'foldwise[figures]'") from error
    width = max(width, (figure.layout.meta or {}).get("least_width", 0))
    size = {"width": width, "height": figure.layout.height, "scale": 3 if form == "png" else 1}
    # Left to itself, Kaleido would fetch MathJax from the network.
    content = kaleido.calc_fig_sync(figure, opts={"format": form, **size}, kopts={"mathjax": False})
    with replacing(path) as draft:
        draft.write_bytes(content)
