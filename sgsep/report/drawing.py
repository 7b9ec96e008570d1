"""How plots look, and how one is saved."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from sgsep.evaluation.validation import BASELINE, Validation
from sgsep.report.figure_layout import Draw, fitted_figure
from sgsep.report.paper_font import use_paper_font
from sgsep.report.user_text import shorten

# Okabe and Ito's palette, which stays distinct under colour blindness.
BLUE, ORANGE, GREEN, PINK = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
SKY, RED, INK, GREY = "#56B4E9", "#D55E00", "#1d2733", "#7b8794"
COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, RED, GREY)
CLASS_COLOURS = {"star": ORANGE, "galaxy": BLUE, "quasar": GREEN}
MARKERS = "os^Dv<>"

STYLE = {
    "font.size": 8,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # TrueType: journals refuse the default, Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "sgsep",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8ecf0",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "lines.markersize": 2.8,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "legend.columnspacing": 1.0,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.4,
    "legend.borderpad": 0,
    "legend.labelspacing": 0.3,
}
# Matplotlib's settings are the whole process's, so plots that overlapped would restore ours.
_drawing = threading.Lock()


def plot_figure(draw: Draw, *, caveat: str) -> Figure:
    """One panel, for the caller to change or save."""
    with _our_style():
        return fitted_figure(draw, footnote=caveat, colour=RED)


def save_plot(draw: Draw, path: Path | None, *, caveat: str) -> bytes:
    """Draw one panel, save it as PDF if there is a `path`, and return it as SVG."""
    with _our_style():
        figure, svg = fitted_figure(draw, footnote=caveat, colour=RED), io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None})
        if path:
            use_paper_font(figure)
            figure.savefig(path, metadata={"CreationDate": None})
    return svg.getvalue()


@contextmanager
def _our_style() -> Iterator[None]:
    with _drawing, matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        # A name in a script that the bundled font lacks is still right on the page.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def model_style(place: int, title: str, **changes: Any) -> dict[str, Any]:
    """The first model is drawn bold and on top."""
    colour, marker = COLOURS[place % len(COLOURS)], MARKERS[place % len(MARKERS)]
    # Matplotlib leaves out of the legend a label that starts with an underscore.
    label = f" {shorten(title)}" if title.startswith("_") else shorten(title)
    style: dict[str, Any] = {"label": label, "color": colour, "marker": marker}
    style |= {"linewidth": 1.5, "zorder": 3} if place == 0 else {"linewidth": 0.8}
    return style | changes


def compared_style(validation: Validation, place: int, **changes: Any) -> dict[str, Any]:
    """Like `model_style`, with the baseline dashed."""
    if validation.models[place] == BASELINE:
        changes = {"color": INK, "marker": "x", "linestyle": "--"} | changes
    return model_style(place, validation.titles[place], **changes)


def percent_ticks(axis: Axis) -> None:
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(100 * value, 8):g}%"))


def log_ticks(axes: Axes) -> None:
    """A logarithmic x axis in plain figures, since mathematical text is switched off."""
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.xaxis.set_major_formatter("{x:,.0f}")


def error_bars(value: np.ndarray, interval: np.ndarray) -> np.ndarray:
    """An interval as the two lengths that Matplotlib wants."""
    return np.abs(interval - value)
