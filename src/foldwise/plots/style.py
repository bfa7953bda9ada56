"""What every figure shares: colours, axes, and users' text made safe for Plotly."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from html import escape
from typing import Any

import numpy as np
import plotly.graph_objects as go

from foldwise.core.formatting import capitalised
from foldwise.metrics.scoring import Metric

INK, MUTED, FAINT, RULE = "#1c2430", "#5b6675", "#aab3bf", "#e6e9ee"
# Okabe and Ito's colours, without their yellow, which is too pale on white.
PALETTE = BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#e69f00",
    "#cc79a7",
    "#56b4e9",
)
DASHES = ("solid", "dash", "dot", "dashdot")
BLUES = [[0, "#ffffff"], [0.5, "#6fb1da"], [1, "#08466f"]]
DIVERGING = [[0, "#eda876"], [0.5, "#f8f8f8"], [1, "#74b4d9"]]
FONT = 'system-ui, -apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif'
LEGEND = {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"}
HIDDEN = {"visible": False, "fixedrange": True}
MARGIN = {"l": 8, "r": 12, "t": 12, "b": 8}
MAX_POINTS = 300

Spec = dict[str, Any]
_VALIDATING = ContextVar("validating", default=True)


def escaped(text: object) -> str:
    """Escape text so that Plotly shows it as typed, and reads no tag, template or formula in it."""
    return escape(str(text), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def wrapped(text: object, width: int = 30, lines: int = 2) -> str:
    """Escape a label and break it into lines. A long one keeps its end, which may hold a number."""
    parts = textwrap.wrap(str(text), width, break_on_hyphens=False)
    if len(parts) > lines:
        rest = " ".join(parts[lines - 1 :])
        parts = [*parts[: lines - 1], f"{rest[: width // 2 - 1]}…{rest[-(width // 2) :]}"]
    return "<br>".join(map(escaped, parts))


def colour(number: int) -> str:
    """Return the colour of a series."""
    return PALETTE[number % len(PALETTE)]


def tint(shade: str, opacity: float) -> str:
    """Return a see-through form of a `#rrggbb` colour."""
    red, green, blue = bytes.fromhex(shade[1:])
    return f"rgba({red},{green},{blue},{opacity:.2f})"


def axis(title: object = "", room: int = 36, **more: Any) -> Spec:
    """Describe an axis of numbers. A line of its title has `room` for so many letters."""
    return {
        "title": {"text": wrapped(title, room, 3), "standoff": 8, "font": {"size": 12, "color": MUTED}},
        "tickfont": {"size": 12, "color": MUTED},
        "gridcolor": RULE,
        "zeroline": False,
        "automargin": True,
        "exponentformat": "power",
        "minexponent": 9,
        "ticks": "",
        **more,
    }


def on_axes(across: int, down: int) -> Spec:
    """Put a trace on numbered axes. The first of each has no number."""
    return {f"{side}axis": side + str(n) * (n > 1) for side, n in zip("xy", (across, down), strict=True)}


def named_axis(
    names: Sequence[object], title: object = "", width: int = 30, lines: int = 2, **more: Any
) -> Spec:
    """Describe an axis with a name at 0, 1, 2 and so on, so that no name is taken for a number or a date."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": [wrapped(name, width, lines) for name in names]}
    look = {"showgrid": False, "tickfont": {"size": 12, "color": INK}, "ticklabelstandoff": 6}
    return axis(title, **{"range": [-0.5, len(names) - 0.5], **ticks, **look, **more})


def tilt(names: Sequence[object]) -> int:
    """Return the angle at which names fit side by side on a phone. Plotly's own choice can flicker."""
    return -45 if len(names) * max(len(str(name)) + 1 for name in names) > 44 else 0


def rows_axis(names: Sequence[object], title: object = "", **more: Any) -> Spec:
    """Describe an upright axis of names, with the first at the top."""
    return named_axis(names, title, range=[len(names) - 0.5, -0.5], **more)


def unit_axis(title: object) -> Spec:
    """Describe an axis from 0 to 1."""
    return axis(title, range=[-0.02, 1.02], dtick=0.2)


def metric_axis(metric: Metric) -> Spec:
    """Describe an axis of scores, and say which way is better."""
    return axis(f"{capitalised(metric.title)} ({'higher' if metric.sign > 0 else 'lower'} is better)")


def rows_height(names: Sequence[object]) -> int:
    """Return the height of a figure with a line for each name."""
    return 90 + len(names) * (36 if any("<br>" in wrapped(name) for name in names) else 26)


def hover(texts: Iterable[str]) -> Spec:
    """Give each point of a trace a text to show under the pointer. The texts must be escaped already."""
    return {"hovertext": list(texts), "hoverinfo": "text"}


def line(x: Any, y: Any, name: object = None, shade: str = BLUE, dash: str = "solid", **more: Any) -> Spec:
    """Describe a line. It is in the legend if it has a name."""
    return {
        "type": "scatter",
        "mode": "lines",
        "x": x,
        "y": y,
        "name": wrapped("" if name is None else name, 40),
        "showlegend": name is not None,
        "line": {"color": shade, "dash": dash, "width": 2},
        **more,
    }


def series(number: int, x: Any, y: Any, name: object, **more: Any) -> Spec:
    """Describe one of several lines, told apart by dashes as well as by colour."""
    return line(x, y, name, colour(number), DASHES[number % len(DASHES)], **more)


def guide(x: Any, y: Any, name: object = None, dash: str = "dash") -> Spec:
    """Describe a grey line to compare with."""
    return line(x, y, name, hoverinfo="skip") | {"line": {"color": MUTED, "dash": dash, "width": 1}}


def dots(x: Any, y: Any, name: object = None, shade: str = BLUE, size: int = 9, **more: Any) -> Spec:
    """Describe unjoined points."""
    return line(x, y, name, shade, mode="markers", marker={"color": shade, "size": size}) | more


def bars(lengths: Any, places: Any = None, shade: Any = BLUE, **more: Any) -> Spec:
    """Describe bars that run sideways from zero, for a `rows_axis`."""
    places = np.arange(len(lengths)) if places is None else places
    shape = {"type": "bar", "orientation": "h", "x": lengths, "y": places, "width": 0.62}
    return {**shape, "marker": {"color": shade}, "showlegend": False, **more}


def whiskers(middle: Any, low: Any, high: Any, shade: str = INK) -> Spec:
    """Describe error bars from `low` to `high`."""
    above, below = np.subtract(high, middle), np.subtract(middle, low)
    return {"array": above, "arrayminus": below, "color": shade, "thickness": 1.5, "width": 0}


def band(x: Any, low: Any, high: Any, name: object = None) -> Spec:
    """Describe a shaded band, which is broken wherever `low` is NaN."""
    points = np.column_stack([x, low, high])
    runs = [run[~np.isnan(run[:, 1])] for run in np.split(points, np.flatnonzero(np.isnan(points[:, 1])))]
    across, up = (joined(np.append(run[:, a], run[::-1, b]) for run in runs) for a, b in ((0, 0), (1, 2)))
    shape = {"fill": "toself", "fillcolor": tint(SKY, 0.25), "line": {"width": 0}, "hoverinfo": "skip"}
    return line(across, up, name) | shape


def joined(pieces: Iterable[Any]) -> np.ndarray:
    """Join pieces of a line with gaps between them, since one trace draws faster than many."""
    return np.concatenate([[], *(np.append(piece, np.nan) for piece in pieces)]).astype(np.float32)


def thinned(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Keep at most `MAX_POINTS` of a curve's points, evenly along its length, with both ends."""
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    if len(x) > MAX_POINTS:
        length = np.append(0, np.cumsum(np.abs(np.diff(x)) + np.abs(np.diff(y))))
        keep = np.unique(np.searchsorted(length, np.linspace(0, length[-1], MAX_POINTS - 1)))
        keep = np.union1d(keep, [len(x) - 1])
        x, y = x[keep], y[keep]
    return x, y


def colour_bar(title: object, **more: Any) -> Spec:
    """Describe a slim key to a colour scale."""
    heading = {"text": wrapped(title, 46, 1), "side": "right", "font": {"size": 12, "color": MUTED}}
    return {"title": heading, "thickness": 10, "outlinewidth": 0, "tickfont": {"size": 11}, **more}


def figure(
    traces: Sequence[Spec], x: Spec, y: Spec, height: int = 340, least_width: int = 0, **more: Any
) -> go.Figure:
    """Make a figure in the house style. A page scrolls sideways rather than go below `least_width`."""
    layout = {
        # Any template of ours keeps out Plotly's own, which is slow to load and is copied into each figure.
        "template": {"layout": {"plot_bgcolor": "white"}},
        "height": height,
        "meta": {"least_width": least_width},
        "margin": MARGIN,
        "font": {"family": FONT, "size": 12, "color": INK},
        "legend": LEGEND,
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "white", "bordercolor": FAINT, "font": {"color": INK}, "namelength": -1},
        "xaxis": x,
        "yaxis": y,
    }
    return go.Figure({"data": list(traces), "layout": layout | more}, _validate=_VALIDATING.get())


@contextmanager
def unvalidated() -> Iterator[None]:
    """Make figures that will only be written out. Plotly's checks of them take longer than all else."""
    with _VALIDATING.set(False):
        yield
