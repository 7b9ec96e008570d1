"""Parts of a report, printed in the terminal."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.console import Console

from sgsep.report.page import Alert, Part
from sgsep.report.tables import Column, Table, abbreviated
from sgsep.report.user_text import one_line, shorten

if TYPE_CHECKING:
    from sgsep.evaluation.validation import Validation

MOST_ROWS = 200
# Within a group of columns, and between groups. The first pair that fits the terminal is used.
GAPS = (("  ", "   "), (" ", "  "), (" ", " "))


def print_validation(validation: "Validation", *, verbose: bool = False) -> None:
    from sgsep.report.digest import digest  # it loads every section, which few callers need

    parts = digest(validation, verbose=verbose)
    print_parts(parts, validation.caveats, None if verbose else MOST_ROWS)


def print_parts(
    parts: Sequence[Part], caveats: Mapping[str, str], most_rows: int | None = MOST_ROWS
) -> None:
    """Print the tables, paragraphs, lists and alerts among `parts`, and then the caveats."""
    console = Console(markup=False, emoji=False, highlight=False)
    after_table = False
    for part in [*parts, *(Alert(f"{tag.capitalize()}. {text}") for tag, text in caveats.items())]:
        if isinstance(part, Table):
            _print_table(console, part, most_rows)
            after_table = True
        elif isinstance(part, list):
            console.print("\n".join(f"- {one_line(item)}" for item in part))
        elif isinstance(part, Alert | str):
            text, style = (part, "") if isinstance(part, str) else (part.text, "bold yellow")
            console.print("\n" * after_table + one_line(text), style=style)
            after_table = False


def _print_table(console: Console, table: Table, most_rows: int | None) -> None:
    """Laid out here, because a Rich table cannot span a title over several columns."""
    layouts = [_lines(table, most_rows, *gaps) for gaps in GAPS]
    fitting = (lines for lines in layouts if cell_len(lines[1]) <= console.width)
    groups, titles, *rows = next(fitting, layouts[0])
    console.print(f"\n{one_line(table.title)}", style="bold")
    if groups:
        console.print(groups, soft_wrap=True)
    console.print(titles, style="underline", soft_wrap=True)
    for place, row in enumerate(rows):
        marked = table.marked is not None and table.marked[place]
        console.print(row, style="yellow" if marked else "", soft_wrap=True)
    if hidden := len(table.columns[0].values) - len(rows):
        console.print(f"... and {hidden:,} more rows, in the report.")


def _lines(table: Table, most_rows: int | None, within: str, between: str) -> list[str]:
    """The titles of the groups, those of the columns, and then the rows."""
    columns = (replace(column, values=column.values[:most_rows]) for column in table.columns)
    blocks = []
    for title, span in table.groups or [("", len(table.columns))]:
        cells = zip(*map(_aligned, islice(columns, span)), strict=True)
        lines = [within.join(row) for row in cells]
        width = max(cell_len(lines[0]), len(title))
        heading = title.center(width) if span > 1 else title.rjust(width)
        blocks.append([heading, *(" " * (width - cell_len(line)) + line for line in lines)])
    return [between.join(row).rstrip() for row in zip(*blocks, strict=True)]


def _aligned(column: Column) -> list[str]:
    """The title and the cells, padded to one width. Numbers go to the right."""
    texts = [abbreviated(column.title), *(cell.text for cell in column.cells)]
    texts = [shorten(text, 40) for text in texts]
    width = max(map(cell_len, texts))
    pads = (" " * (width - cell_len(text)) for text in texts)
    return [pad + t if column.style else t + pad for pad, t in zip(pads, texts, strict=True)]
