"""One description of a table, shown on the page and in the terminal, and saved as CSV and LaTeX."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, takewhile
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from sgsep.evaluation.counts import RATES, Counts, Rate, classes_in, errors

if TYPE_CHECKING:
    from sgsep.evaluation.validation import Validation

COUNT, PERCENT, DECIMAL = ",.0f", ".2%", ".4f"
EMPTY = "\N{EN DASH}"
PLURALS = {"star": "Stars", "galaxy": "Galaxies", "quasar": "Quasars"}
_MOST_ROWS_OF_ALL_MODELS = 1000


@dataclass(frozen=True)
class Cell:
    """A value as text, with the counts behind it and its interval, if it has them.

    The interval is given both by its `ends` and by their signed `offsets` from the value.
    """

    text: str
    ends: tuple[str, str] | None = None
    counts: str = ""
    offsets: tuple[str, str] | None = None


@dataclass(frozen=True)
class Column:
    """`style` is a format specification for numbers; a column without one is text.

    The style "s" is for numbers that are written out already. In CSV files `key` replaces the
    title, and everywhere else `shown` replaces the values, so programs keep their short names.
    """

    title: str
    values: Sequence[Any] | np.ndarray
    style: str = ""
    group: str = ""
    interval: np.ndarray | None = None
    rate: Rate | None = None
    key: str = ""
    shown: Sequence[str] | None = None

    @classmethod
    def of_rate(cls, title: str, rate: Rate, group: str = "") -> Self:
        return cls(title, rate.value, PERCENT, group, rate.interval, rate)

    @property
    def cells(self) -> list[Cell]:
        return [self._cell(row) for row in range(len(self.values))]

    def _cell(self, row: int) -> Cell:
        value = self.values[row] if self.shown is None else self.shown[row]
        if self.style in ("", "s"):
            return Cell(str(value))
        if np.isnan(value):
            return Cell(EMPTY)
        ends, counts, offsets = None, "", None
        if self.interval is not None and not np.isnan(self.interval[0, row]):
            low, high = (format(end, self.style).rstrip("%") for end in self.interval[:, row])
            below, above = self.interval[:, row] - value
            # The lower offset keeps its minus sign even where it is zero.
            down, up = (format(x, f"+{self.style}").rstrip("%") for x in (below or -0.0, above))
            ends, offsets = (low, high), (down, up)
        if self.rate is not None:
            counts = f"{self.rate.count[row]:,} of {self.rate.total[row]:,}"
        return Cell(format(value, self.style), ends, counts, offsets)


@dataclass(frozen=True)
class Table:
    """`name` is the stem of its files, and `marked` rows stand out.

    On the page, a `folded` table starts closed and a `narrow` one can sit beside a plot. A
    `caveat` replaces the page's in the table's files.
    """

    name: str
    title: str
    columns: Sequence[Column]
    caption: str = ""
    marked: np.ndarray | None = None
    folded: bool = False
    narrow: bool = False
    caveat: str | None = None
    confidence: str = "68.3%"

    @cached_property
    def rows(self) -> list[tuple[Cell, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))

    @property
    def column_kinds(self) -> list[str]:
        """Up to two leading columns of text name the rows."""
        names = len(list(takewhile(lambda column: not column.style, self.columns[:2]))) or 1
        return [
            f"{'text' * (not column.style)} {'name' * (place < names)}".strip()
            for place, column in enumerate(self.columns)
        ]

    @property
    def page_titles(self) -> list[str]:
        """The rates of three classes fit across a page only under short titles."""
        titles = [column.title for column in self.columns]
        return list(map(abbreviated, titles)) if titles.count("Completeness") > 2 else titles

    @property
    def groups(self) -> list[tuple[str, int]]:
        """The upper header, as titles and the number of columns under each; none if all blank."""
        titles = [column.group for column in self.columns]
        return [(title, len(list(run))) for title, run in groupby(titles)] if any(titles) else []


def abbreviated(title: str) -> str:
    """For a terminal or a journal, where a long title would set the width of its column."""
    return re.sub("(?<=ompl)eteness|(?<=ontam)ination|(?<=nclass)ified", ".", title)


def model_column(validation: "Validation", models: Sequence[str] | None = None) -> Column:
    """By default, every model that was compared."""
    titles = dict(zip(validation.models, validation.titles, strict=True))
    models = validation.models if models is None else models
    return Column("Model", models, shown=[titles[model] for model in models])


def models_shown(counts: Counts) -> range:
    """Every model, or only the first if their tables would be long. metrics.csv has them all."""
    models = len(counts.cells)
    return range(models if models * len(counts.groups) <= _MOST_ROWS_OF_ALL_MODELS else 1)


def group_columns(title: str, groups: Sequence[str], cells: np.ndarray) -> list[Column]:
    """Each group's name, members, rates and errors."""
    wrong = errors(cells)
    return [
        Column(title, groups),
        *(
            Column(PLURALS[name], cells[:, code].sum(axis=-1), COUNT, "Objects")
            for name, code in classes_in(cells).items()
        ),
        *rate_columns(cells),
        Column("Count", wrong.count, COUNT, "Errors"),
        Column.of_rate("Rate", wrong, "Errors"),
    ]


def rate_columns(cells: np.ndarray) -> list[Column]:
    """Completeness and contamination of every class."""
    return [
        Column.of_rate(title.capitalize(), rate(cells, target), PLURALS[name])
        for name, target in classes_in(cells).items()
        for title, rate in RATES.items()
    ]
