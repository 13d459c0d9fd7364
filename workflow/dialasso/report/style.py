"""One look for every figure, and the marks that they share."""

import textwrap
from typing import Any

import numpy as np
import polars as pl
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
GREY = "#666666"
WIDTH = 7.5  # inches
STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, RED, PURPLE, SKY, "black", GREY]),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#EEEEEE",
    "figure.titlesize": 10,
    "figure.labelsize": 9,
    "font.size": 9,
    "image.cmap": "Blues",
    "legend.frameon": False,
    "lines.markersize": 4,
    "lines.linewidth": 1.4,
    "savefig.dpi": 140,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a column named $x_1$ is text
}


def short(text: str, width: int = 40) -> str:
    text = " ".join(text.split())
    return text if len(text) <= width else f"{text[: width - 13]}…{text[-12:]}"


def wrapped(text: str, width: int = 32) -> str:
    return textwrap.fill(short(text, 2 * width - 4), width)


def percent(axis: Any) -> None:
    axis.set_major_formatter(FuncFormatter(lambda share, _: f"{round(100 * share, 6) + 0:g}"))


def errors(table: pl.DataFrame, value: str, prefix: str = "ci") -> np.ndarray:
    centre, low, high = (
        table[name].to_numpy() for name in (value, f"{prefix}_low", f"{prefix}_high")
    )
    return np.abs([centre - low, high - centre])


def line(axes: Axes, x: Any, table: pl.DataFrame, value: str = "accuracy", **style: Any) -> None:
    prefix = value if f"{value}_low" in table else "ci"
    marks: dict[str, Any] = {"marker": "o", "elinewidth": 0.7} | style
    axes.errorbar(np.asarray(x), table[value], errors(table, value, prefix), **marks)


def dots(axes: Axes, names: list[str], table: pl.DataFrame, value: str, **style: Any) -> None:
    """A row for each name, the first on top."""
    prefix = value if f"{value}_low" in table else "ci"
    rows = np.arange(len(names))
    axes.errorbar(table[value], rows, xerr=errors(table, value, prefix), fmt="o", **style)
    axes.set_yticks(rows, [short(name) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    percent(axes.xaxis)


def heat_map(axes: Axes, values: np.ndarray, rows: list[str], columns: list[str]) -> Any:
    image = axes.imshow(values, aspect="auto", vmin=0)
    axes.set_yticks(range(len(rows)), [short(name) for name in rows])
    slanted: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(columns)), [short(name, 24) for name in columns], **slanted)
    axes.grid(False)
    return image
