"""Draw one of a task's figures from its table, as PNG and PDF."""

import threading
import warnings

import matplotlib
import polars as pl
from matplotlib.figure import Figure

from dialasso.files import Files, atomic, read_json
from dialasso.report import model_figures, paper_figures
from dialasso.report.style import GREY, STYLE, WIDTH, short

DRAWING = threading.Lock()  # matplotlib's settings belong to the process
# A character that the font lacks is drawn as a box; the tables have it whole.
warnings.filterwarnings("ignore", "Glyph .* missing from")


def draw(name: str, table: pl.DataFrame, task: str, simulated: bool) -> Figure:
    figure = Figure(figsize=(WIDTH, 3.2), layout="constrained")
    if table.is_empty():
        figure.set_size_inches(WIDTH, 0.8)
        figure.text(0.5, 0.3, "Nothing to show for this task.", ha="center", color=GREY)
        title = name.replace("_", " ")
    else:
        title = (getattr(paper_figures, name, None) or getattr(model_figures, name))(figure, table)
    figure.suptitle(f"{short(task, 24)}{' (simulated data)' * simulated}: {title}")
    return figure


def draw_figure(inputs: Files, outputs: Files, name: str, task: str) -> None:
    table = pl.read_parquet(inputs["table"], glob=False)
    with DRAWING, matplotlib.rc_context(STYLE):
        figure = draw(name, table, task, read_json(inputs["about"])["simulated"])
        with atomic(outputs["png"]) as partial:
            figure.savefig(partial)
        figure.set_layout_engine("none")  # laid out once is enough
        with atomic(outputs["pdf"]) as partial:
            figure.savefig(partial, metadata={"CreationDate": None})
