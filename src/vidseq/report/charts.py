"""The report's charts, as SVG. Labels and captions stay in the HTML, where the browser finds their fonts."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

_MODEL, _TRUTH, _FAINT = "#1f5fbf", "#d9822b", "#8a94a3"
_NOT_SCORES = ("loss", "waiting", "seconds", "criterion", "share", "fit")
_MOST_POINTS = 2000

History = Sequence[Mapping[str, float]]


def curves(histories: Sequence[History]) -> str:
    """The loss and the first validation score by epoch. A ring marks the epoch that was kept."""
    score = [name for name in histories[0][0] if name not in _NOT_SCORES][:1]
    figure = _figure(2.7 * (1 + len(score)), 1.9)
    for k, name in enumerate(["loss", *score], 1):
        title, colour = ("training loss", _MODEL) if name == "loss" else (f"validation {name}", _TRUTH)
        axes = _axes(figure, "epoch", title, (1, 1 + len(score), k))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        for history in histories:
            epochs, values = range(1, len(history) + 1), [row.get(name, np.nan) for row in history]
            kept = [k for k, row in enumerate(history) if "share" in row]
            axes.plot(epochs, values, "o-", color=colour, markevery=kept, markerfacecolor="white")
    return _svg(figure)


def search(scores: Sequence[float]) -> str:
    figure = _figure(7, 2.4)
    axes, tried = _axes(figure, "architectures tried", "validation score"), range(1, len(scores) + 1)
    axes.plot(tried, scores, ".", color=_FAINT, label="each")
    axes.step(tried, np.maximum.accumulate(scores), where="post", color=_MODEL, label="best so far")
    return _svg(figure, legend=True)


def scatter(truth: np.ndarray, predicted: np.ndarray) -> str:
    figure, every = _figure(3.8, 3.4), -(-len(truth) // _MOST_POINTS)
    axes = _axes(figure, "true", "predicted")
    axes.plot(*[[np.nanmin(truth), np.nanmax(truth)]] * 2, color=_FAINT, linewidth=1)
    axes.plot(truth[::every], predicted[::every], ".", color=_MODEL, alpha=0.6)
    return _svg(figure)


def series(times: np.ndarray, truth: np.ndarray, predicted: np.ndarray) -> str:
    figure = _figure(10, 1.8)
    axes = _axes(figure, "seconds", "value")
    axes.plot(times, truth, color=_TRUTH, label="true")
    axes.plot(times, predicted, color=_MODEL, label="predicted")
    return _svg(figure, legend=True)


def _figure(width: float, height: float) -> Figure:
    # Not through pyplot, which would change the state of a caller's own plots.
    return Figure((width, height), layout="constrained")


def _axes(figure: Figure, across: str, title: str, place: tuple[int, int, int] = (1, 1, 1)) -> Axes:
    axes = figure.add_subplot(*place)
    axes.set_xlabel(across, fontsize=8)
    axes.set_title(title, fontsize=9, loc="left")
    axes.tick_params(labelsize=8, color=_FAINT)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(_FAINT)
    axes.grid(axis="y", color="#e6e9ee")
    return axes


def _svg(figure: Figure, legend: bool = False) -> str:
    if legend:
        figure.legend(loc="outside right upper", fontsize=8, frameon=False)
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()
