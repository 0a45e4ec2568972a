"""Matplotlib figures from plain arrays. They belong to no window, and change no settings."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from emulax.errors import printable

BLUE, ORANGE, GREY = "#2563a8", "#d9730d", "#8a919c"
_SIZE = 4.2, 3.3
_MOST_BARS = 12


def plain(text: object, most: int = 32) -> str:
    """Short, and with no dollar sign that would start a formula."""
    own = printable(str(text))
    return (own if len(own) <= most else own[: most - 1] + "…").replace("$", r"\$")


def _axes(across: str = "", up: str = "") -> tuple[Figure, Axes]:
    figure = Figure(_SIZE, layout="constrained")
    return figure, _styled(figure.subplots(), across, up)


def _styled(axes: Axes, across: str = "", up: str = "") -> Axes:
    axes.set(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    axes.ticklabel_format(scilimits=(-3, 5))
    axes.locator_params(nbins=5)
    return axes


def _dots(count: int) -> dict[str, Any]:
    size, alpha = (3.5, 0.8) if count < 400 else (2, 0.4)
    return {
        "marker": "o",
        "ls": "",
        "ms": size,
        "mew": 0,
        "alpha": alpha,
        "rasterized": count > 150,
    }


def parity(actual: np.ndarray, mean: np.ndarray, std: np.ndarray, name: str) -> Figure:
    figure, axes = _axes(f"actual {plain(name)}", "predicted")
    some = slice(None, None, 1 + len(actual) // 300)
    half = ndtri(0.95) * std[some]
    axes.vlines(actual[some], mean[some] - half, mean[some] + half, BLUE, lw=0.8, alpha=0.3)
    axes.plot(*[[actual.min(), actual.max()]] * 2, color=GREY, lw=1)
    axes.plot(actual, mean, color=BLUE, **_dots(len(actual)))
    return figure


def residuals(actual: np.ndarray, mean: np.ndarray, normal: np.ndarray | None, name: str) -> Figure:
    figure, axes = _axes(f"predicted {plain(name)}", "actual minus predicted")
    missed = np.zeros(len(mean), bool) if normal is None else np.abs(normal) > ndtri(0.95)
    axes.axhline(0, color=GREY, lw=1)
    for rows, colour in ((~missed, BLUE), (missed, ORANGE)):
        axes.plot(mean[rows], (actual - mean)[rows], color=colour, **_dots(len(mean)))
    return figure


def calibration(normal: np.ndarray) -> Figure:
    figure, axes = _axes("interval's level", "share of held-out runs inside")
    levels = np.linspace(0, 0.995, 100)
    luck = 2 * np.sqrt(levels * (1 - levels) / len(normal))
    axes.fill_between(levels, levels - luck, levels + luck, color=GREY, alpha=0.25, lw=0)
    inside = np.abs(normal)[:, None] <= ndtri(0.5 + levels / 2)
    axes.plot(levels, inside.mean(axis=0), color=BLUE)
    axes.set(xlim=(0, 1), ylim=(0, 1.01))
    return figure


def learning(sizes: np.ndarray, errors: np.ndarray, name: str) -> Figure:
    figure, axes = _axes("runs", f"error (RMSE) of {plain(name, 20)}")
    axes.loglog(sizes, errors, "o-", color=BLUE)
    axes.set_xticks(sizes, map(str, sizes))
    axes.set_xticks([], minor=True)
    return figure


def candidates(errors: dict[str, float], name: str) -> Figure:
    figure, axes = _axes(f"error (RMSE) of {plain(name, 14)}")
    order = sorted(errors, key=errors.__getitem__, reverse=True)
    axes.plot([errors[each] for each in order], range(len(order)), "o", color=BLUE)
    axes.grid(axis="y", color=GREY, alpha=0.3)
    axes.margins(0.15)
    axes.set_yticks(
        range(len(order)), [textwrap.fill(plain(each, 44), 22) for each in order], fontsize=8
    )
    axes.locator_params("x", nbins=3)
    if 0 < 10 * errors[order[-1]] < errors[order[0]]:
        axes.set_xscale("log")
    return figure


def indices(found: dict[str, Any], name: str) -> Figure:
    figure, axes = _axes(f"share of the variance of {plain(name, 14)}")
    order = sorted(found["total"], key=found["total"].get)[-_MOST_BARS:]
    for kind, label, shift, colour in (
        ("first", "alone", 0.2, BLUE),
        ("total", "in total", -0.2, ORANGE),
    ):
        places = np.arange(len(order)) + shift
        axes.barh(places, [found[kind][each] for each in order], 0.4, color=colour, label=label)
        lower, upper = np.transpose([found["intervals"][kind][each] for each in order])
        axes.hlines(places, lower, upper, "k", lw=1)
    axes.set_yticks(range(len(order)), [plain(each, 18) for each in order])
    axes.legend(frameon=False, loc="lower right")
    return figure


def effects(curves: dict[str, dict[str, list]], name: str) -> Figure:
    figure = Figure(_SIZE, layout="constrained")
    grid = figure.subplots(-(-len(curves) // 2), min(len(curves), 2), sharey=True, squeeze=False)
    for axes, (key, curve) in zip(grid.flat, curves.items(), strict=False):
        _styled(axes, plain(key, 20)).locator_params(nbins=3)
        values, mean = curve["values"], curve["mean"]
        if isinstance(values[0], str):
            axes.plot(mean, "o", color=BLUE)
            labels = [plain(each, max(20 // len(values), 3)) for each in values]
            axes.set_xticks(range(len(values)), labels, fontsize=8)
            axes.margins(x=0.25)
        else:
            axes.plot(values, mean, color=BLUE)
    for axes in grid.flat[len(curves) :]:
        axes.remove()
    figure.supylabel(f"mean {plain(name, 24)}", fontsize="medium")
    return figure


def confusion(counts: np.ndarray, labels: Sequence[str]) -> Figure:
    figure, axes = _axes("predicted", "actual")
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if len(labels) <= 20:
        short, size = [plain(each, 12) for each in labels], min(10, 75 / len(labels))
        slant: dict = {"rotation": 40, "ha": "right"} if sum(map(len, short)) > 24 else {}
        axes.set_xticks(range(len(short)), short, **slant)
        axes.set_yticks(range(len(short)), short)
        for (row, column), count in np.ndenumerate(counts):
            colour = "w" if shares[row, column] > 0.5 else "k"
            axes.text(
                column, row, str(count or ""), ha="center", va="center", color=colour, size=size
            )
    return figure


def corner(actual: np.ndarray, drawn: np.ndarray, names: Sequence[str]) -> Figure:
    figure = Figure((side := 3 + 0.9 * len(names), side), layout="constrained")
    grid = figure.subplots(len(names), len(names), squeeze=False, sharex="col")
    for (row, column), axes in np.ndenumerate(grid):
        if column > row:
            axes.remove()
            continue
        last, first = row == len(names) - 1, column == 0 and row > 0
        _styled(axes, plain(names[column], 14) * last, plain(names[row], 14) * first)
        axes.locator_params(nbins=3)
        axes.tick_params(labelleft=first, left=row != column)
        edges = np.histogram_bin_edges(
            np.append(actual[:, row], drawn[:, row]), 5 + len(actual) // 60
        )
        for values, colour in ((actual, ORANGE), (drawn, BLUE)):
            if row == column:
                axes.hist(values[:, row], edges, density=True, histtype="step", color=colour)
            else:
                axes.plot(values[:, column], values[:, row], color=colour, **_dots(len(values)))
    return figure


def curve(
    x: np.ndarray, lines: dict[str, np.ndarray], band: np.ndarray | None, labels: Sequence[str]
) -> Figure:
    """The band lies around the last line."""
    figure, axes = _axes(*map(plain, labels))
    for (label, y), colour, dashes in zip(
        reversed(lines.items()), (BLUE, ORANGE), ("-", "--"), strict=False
    ):
        axes.plot(x, y, dashes, label=label, color=colour)
    if band is not None:
        y = list(lines.values())[-1]
        axes.fill_between(x, y - band, y + band, color=BLUE, alpha=0.2, lw=0)
    if len(lines) > 1:
        axes.legend(frameon=False)
    return figure


def surface(
    where: Any, values: np.ndarray, labels: Sequence[str], title: str, colours: dict[str, Any]
) -> Figure:
    """`where` is a grid's two axes, or an array of points."""
    figure, axes = _axes(*map(plain, labels))
    if isinstance(where, np.ndarray):
        size = np.clip(40_000 / len(where), 0.5, 60)
        drawn = axes.scatter(*where.T, size, values, lw=0, rasterized=True, **colours)
    else:
        drawn = axes.pcolormesh(*where, values.T, rasterized=True, **colours)
    figure.colorbar(drawn, format="%.3g")
    axes.set_title(plain(title), fontsize="medium")
    return figure


def centred(values: np.ndarray) -> dict[str, Any]:
    top = np.abs(np.nan_to_num(values)).max() or 1
    return {"cmap": "RdBu_r", "vmin": -top, "vmax": top}
