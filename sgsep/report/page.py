"""The frame of every report: sections of text, tables and plots, on one self-contained page."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sgsep.report.latex import latex_table
from sgsep.report.references import Methods
from sgsep.report.table_files import csv_columns, write_csv
from sgsep.report.tables import Column, Table
from sgsep.report.user_text import one_line

# Matplotlib and Jinja are imported where they are used: the terminal shows parts without them.
if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from sgsep.report.figure_layout import Draw


@dataclass(frozen=True)
class Plot:
    """One panel. `name` is the stem of its PDF file, and `draw` fills the axes."""

    name: str
    title: str
    caption: str
    draw: "Draw"


@dataclass(frozen=True)
class Headline:
    """The first value of each column, in large type."""

    columns: Sequence[Column]


@dataclass(frozen=True)
class Alert:
    """A finding that the reader must not miss."""

    text: str


# A string is a paragraph, a list has bullets, and a dictionary gives terms with their values.
Part = str | list[str] | dict[str, str] | Alert | Headline | Table | Plot | Methods | None


@dataclass(frozen=True)
class Section:
    """Neighbouring plots sit side by side. Empty parts and empty sections are left out.

    A section that `leads` is on the first screen, with its text beside its plot. It is also what
    a notebook shows.
    """

    title: str
    parts: Sequence[Part]
    leads: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Figures(Mapping[str, "Figure"]):
    """Plots by the names of their files. Each look-up draws a new Matplotlib figure."""

    plots: Mapping[str, Plot]
    caveat: str

    def __getitem__(self, name: str) -> "Figure":
        from sgsep.report.drawing import plot_figure

        return plot_figure(self.plots[name].draw, caveat=self.caveat)

    def __contains__(self, name: object) -> bool:
        return name in self.plots

    def __iter__(self) -> Iterator[str]:
        return iter(self.plots)

    def __len__(self) -> int:
        return len(self.plots)

    def __repr__(self) -> str:
        return f"<Figures: {', '.join(self)}>"


@dataclass(frozen=True, repr=False)
class Page:
    """`subtitle` names the data, in LaTeX captions too.

    `caveats` maps a tag, which goes into every file, to a sentence for the top of the page.
    """

    title: str
    subtitle: str
    caveats: Mapping[str, str]
    sections: Sequence[Section]

    @property
    def caveat(self) -> str:
        return "; ".join(self.caveats)

    @property
    def parts(self) -> list[Part]:
        return [part for section in self.sections for part in section.parts]

    @property
    def figures(self) -> Figures:
        return Figures({p.name: p for p in self.parts if isinstance(p, Plot)}, self.caveat)

    @property
    def leading_parts(self) -> list[Part]:
        sections = [section for section in self.sections if section.leads] or self.sections[:1]
        return [part for section in sections for part in section.parts if part]

    def __repr__(self) -> str:
        lines = [f"{self.title}: {self.subtitle}", *self.caveats.values()]
        lines += sentences(self.leading_parts)
        return "\n".join(map(one_line, lines))

    def _repr_html_(self) -> str:
        parts = self.leading_parts
        images = {p.name: _image(p, None, self.caveat) for p in parts if isinstance(p, Plot)}
        return _render("notebook.html", page=self, parts=parts, images=images, linked=False)


def sentences(parts: Sequence[Part]) -> list[str]:
    """The text of the paragraphs, alerts and bullets."""
    items = (item for part in parts for item in (part if isinstance(part, list) else [part]))
    return [p.text if isinstance(p, Alert) else p for p in items if isinstance(p, Alert | str)]


def write_page(page: Page, folder: Path) -> None:
    """Write report.html, each table into tables/ and each plot into figures/."""
    images = {}
    for part in page.parts:
        if isinstance(part, Table):
            _save_table(part, page, folder / "tables")
        elif isinstance(part, Plot):
            (folder / "figures").mkdir(exist_ok=True)
            images[part.name] = _image(part, folder / "figures" / f"{part.name}.pdf", page.caveat)
        elif isinstance(part, Methods):
            part.save(folder, caveat=page.caveat)
    html = _render("page.html", page=page, images=images, linked=True)
    (folder / "report.html").write_text(html, encoding="utf-8")


def _image(plot: Plot, path: Path | None, caveat: str) -> str:
    from sgsep.report.drawing import save_plot

    return base64.b64encode(save_plot(plot.draw, path, caveat=caveat)).decode()


def _render(template: str, **values: object) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader("sgsep.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["kind"] = lambda part: type(part).__name__
    return templates.get_template(template).render(values)


def _save_table(table: Table, page: Page, folder: Path) -> None:
    caveat = page.caveat if table.caveat is None else table.caveat
    folder.mkdir(exist_ok=True)
    write_csv(csv_columns(table), folder / f"{table.name}.csv", caveat=caveat)
    latex = latex_table(table, source=page.subtitle, caveat=caveat)
    (folder / f"{table.name}.tex").write_text(latex, encoding="utf-8")
