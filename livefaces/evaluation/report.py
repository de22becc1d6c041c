"""What a protocol returns: tables for people, the same figures as JSON, and plots."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from livefaces.evaluation.metrics import roc
from livefaces.storage.home import open_private

Plot = Callable[[Axes], None]
Table = Mapping[str, Mapping[str, float]]
"""Rows by name, each with its columns by name."""
_WIDEST_LINE, _THINNEST_LINE, _DASHES = 3.0, 1.0, ("-", "-", "--", "-.", ":", "--")
_LEGEND_COLUMNS = 3


@dataclass(frozen=True)
class Report:
    protocol: str
    model: str
    headline: str
    """What `accuracy` measures."""
    accuracy: float
    tables: Mapping[str, Table]
    counts: Mapping[str, int]
    notes: Sequence[str] = ()
    plots: Mapping[str, Plot] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "plots"}

    def plot_paths(self, folder: Path) -> list[Path]:
        return [folder / f"{name.replace(' ', '-')}.png" for name in self.plots]

    def save_plots(self, folder: Path) -> None:
        for (name, plot), path in zip(self.plots.items(), self.plot_paths(folder), strict=True):
            save_plot(plot, f"{self.protocol}, {self.model}: {name}", path)


def save_plot(plot: Plot, title: str, path: Path) -> None:
    figure = Figure(figsize=(7.5, 5.4), dpi=130, layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(title, parse_math=False)
    plot(axes)
    if axes.get_legend_handles_labels()[0]:
        figure.legend(loc="outside lower center", ncols=_LEGEND_COLUMNS, frameon=False)
    with open_private(path, "wb") as file:
        figure.savefig(file, format="png")


def recognition_plot(curves: Mapping[str, np.ndarray]) -> Plot:
    def plot(axes: Axes) -> None:
        for name, curve in curves.items():
            axes.plot(np.arange(1, len(curve[:20]) + 1), 100 * curve[:20], marker=".", label=name)
        axes.set(xlabel="Rank", ylabel="Recognised within that rank (%)")
        axes.locator_params(axis="x", integer=True)
        axes.grid(alpha=0.3)

    return plot


def roc_plot(scores: Mapping[str, np.ndarray], same: np.ndarray, is_logarithmic: bool = True) -> Plot:
    """Each line is thinner than the one under it, and dashed differently, so that none hides another."""

    def plot(axes: Axes) -> None:
        widths = np.linspace(_WIDEST_LINE, _THINNEST_LINE, len(scores))
        for (name, values), width, dashes in zip(scores.items(), widths, cycle(_DASHES), strict=False):
            false_accepts, true_accepts, _ = roc(values, same)
            axes.plot(100 * false_accepts, 100 * true_accepts, dashes, label=name, drawstyle="steps-post", lw=width)
        if is_logarithmic:
            axes.set(xscale="log", xlim=(max(0.01, 100 / (~same).sum()), 100))
        axes.set(xlabel="False accepts (%)", ylabel="True accepts (%)")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.3)

    return plot


def histogram_plot(groups: Mapping[str, np.ndarray], thresholds: Mapping[str, float]) -> Plot:
    def plot(axes: Axes) -> None:
        for name, scores in groups.items():
            if len(scores):
                shares = np.full(len(scores), 100 / len(scores))
                axes.hist(scores, np.linspace(-0.5, 1, 76).tolist(), weights=shares, alpha=0.6, label=name)
        for (name, threshold), style in zip(thresholds.items(), ("--", ":"), strict=False):
            axes.axvline(threshold, color="black", linestyle=style, label=name)
        axes.set(xlabel="Score", ylabel="Share of pairs (%)")

    return plot


def score_plots(scores: Mapping[str, np.ndarray], same: np.ndarray, own: str, threshold: float) -> dict[str, Plot]:
    groups = {"different people": scores[own][~same], "same person": scores[own][same]}
    return {"ROC": roc_plot(scores, same), "scores": histogram_plot(groups, {"threshold": threshold})}


def confusion_plot(counts: np.ndarray, truths: Sequence[str], answers: Sequence[str]) -> Plot:
    def plot(axes: Axes) -> None:
        shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        axes.set_xticks(range(len(answers)), answers, rotation=45, ha="right", parse_math=False)
        axes.set_yticks(range(len(truths)), truths, parse_math=False)
        axes.set(xlabel="Answer", ylabel="Truth")
        for (row, column), count in np.ndenumerate(counts):
            if count:
                colour = "white" if shares[row, column] > 0.5 else "black"
                axes.text(column, row, str(count), ha="center", va="center", color=colour, fontsize=8)

    return plot
