"""Where the names and rows of a text table are, and what separates its cells."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from sgsep.catalog.cells import LONG_WHOLE_NUMBER, MISSING_WORDS, NUMBER
from sgsep.catalog.formats.text_lines import MAX_LINE_BYTES
from sgsep.catalog.names import Names
from sgsep.errors import CatalogError

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))

# In order of preference, when several fit. A space stands for any run of blanks.
_SEPARATORS = "\t;|, "
_SAMPLE_LINES = 30
_NUMBER = re.compile(NUMBER.replace(r"\.", "[.,]"), re.IGNORECASE)
_FRACTION = re.compile(r"[+-]?\d*([.,])\d+(?:[eE][+-]?\d+)?")
_RULE = re.compile(r"[+|\s,;]*[-=][-=+|\s,;]*")
_UNIT = re.compile(
    r"[\[(].*[\])]|[°'\"%]|(?:(?:ab ?)?mag|magnitude|deg|degree|arcsec|arcmin|mas|pix|pixel|px|rad"
    r"|[mnuµ]?jy|count|adu|nanomagg(?:y|ie)|float|double|int|long)s?",
    re.IGNORECASE,
)
_SEXTRACTOR_COLUMN = re.compile(r"#\s*(\d+)\s+(\S+)\s*(.*?)\s*(?:\[([^\[\]]*)\])?\s*")


@dataclass(frozen=True)
class Layout:
    """Each column takes the cells from its entry in `starts` to the next entry."""

    format: str
    separator: str
    preamble_lines: int
    names: tuple[str, ...]
    starts: Sequence[int]
    has_rows: bool  # among the first lines
    width: int  # cells in a row, with any empty ones after a trailing separator
    header: Sequence[str] = ()
    decimal_comma: bool = False
    fractions: frozenset[int] = frozenset()  # cells seen to hold numbers such as 1.5
    units: dict[str, str] = field(default_factory=dict, hash=False)
    descriptions: dict[str, str] = field(default_factory=dict, hash=False)


def find_layout(lines: Sequence[str], origin: object) -> Layout:
    """The layout of a table, from its first lines."""
    content = (number for number, line in enumerate(lines) if not _is_filler(line))
    sample = {number: lines[number] for number in islice(content, _SAMPLE_LINES)}
    comments = lines[: min(sample, default=len(lines))]
    if sextractor := _sextractor_layout(comments, list(sample.values())):
        return sextractor
    if not sample:
        raise CatalogError(f"{origin} is empty: it has no column names and no rows.")
    separator, rows = _split_best(sample)
    width = _commonest_width(rows)
    used = max(len(_trimmed(row)) for row in rows.values() if len(row) == width)
    table = {
        number: row
        for number, row in rows.items()
        if len(row) >= used and len(_trimmed(row)) <= width
    }
    # A spreadsheet pads its title to the width of the table.
    first = next((n for n, row in table.items() if 2 * sum(map(bool, row)) > used), min(table))
    if used == 2 and not table[min(table)][0]:  # an index without a name, and one column
        first = min(table)
    table = {number: row for number, row in table.items() if number >= first}
    header, units, start = _header(table, lines, separator)
    if not header and first > min(rows):
        raise CatalogError(
            f"Line {min(rows) + 1} of {origin} has {len(rows[min(rows)])} cells, but the rows "
            f"below have {width}. Give each column one name, and each row one cell for each."
        )
    while start < len(lines) and _is_filler(lines[start]) and "#" not in lines[start]:
        start += 1
    decimal_comma = _has_decimal_commas(list(table.values()))
    names = Names.unique([*header, *[""] * width][: max(used, len(_trimmed(header)))])
    return Layout(
        format={",": "CSV", ";": "CSV", "\t": "TSV"}.get(separator, "text table"),
        separator=separator,
        preamble_lines=start,
        names=names,
        starts=range(len(names) + 1),
        has_rows=max(sample) >= start,
        width=width,
        header=tuple(_trimmed(header)),
        decimal_comma=decimal_comma,
        fractions=frozenset() if decimal_comma else _fraction_cells(list(table.values())),
        units={name: unit.strip("[]()") for name, unit in zip(names, units, strict=False)},
    )


def _split_cells(line: str, separator: str) -> list[str]:
    if '"' in line:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=separator != " "))
    return line.split(separator)


def _split_words(line: str) -> list[str]:
    if '"' in line:
        words = line.replace("\t", " ").strip()
        return next(csv.reader([words], delimiter=" ", skipinitialspace=True))
    return line.split()


def _is_filler(line: str) -> bool:
    return not line.strip(' \t\r,;|"') or line.lstrip(' "')[0] == "#" or bool(_RULE.fullmatch(line))


def _split_best(sample: dict[int, str]) -> tuple[str, dict[int, list[str]]]:
    """The separator that cuts the most lines into the same number of cells, and those cells."""
    splits = [
        (separator, {number: _split_cells(line, separator) for number, line in sample.items()})
        for separator in _SEPARATORS
        if any(separator in line for line in sample.values())
    ]
    # Single spaces come last: they differ from runs of blanks only if there are empty cells.
    splits.insert(
        sum(separator != " " for separator, _ in splits),
        (" ", {number: _split_words(line) for number, line in sample.items()}),
    )

    def agreeing(split: tuple[str, dict[int, list[str]]]) -> int:
        separator, rows = split
        width = _commonest_width(rows)
        if separator == " " and "" in rows[min(rows)]:
            return 0  # aligned columns, which single spaces happen to cut evenly
        return sum(len(row) == width for row in rows.values()) if width > 1 else 0

    best = max(splits, key=agreeing)
    if 2 * agreeing(best) < len(sample) and len(sample) > 1:
        best = ",", {number: _split_cells(line, ",") for number, line in sample.items()}
    return best[0], {n: [cell.strip() for cell in row] for n, row in best[1].items()}


def _commonest_width(rows: dict[int, list[str]]) -> int:
    return Counter(len(row) for row in reversed(rows.values())).most_common(1)[0][0]


def _header(
    table: dict[int, list[str]], lines: Sequence[str], separator: str
) -> tuple[list[str], list[str], int]:
    """The names, the units, and the number of the line after them."""
    (number, first), *rest = table.items()
    if _is_data(first, rest[-1][1] if rest else first):
        for comment in reversed(lines[:number]):
            text = comment.strip(" \r").lstrip("#")
            names = _split_words(text) if separator == " " else _split_cells(text, separator)
            if len(names) >= len(_trimmed(first)) and 0 < len(_trimmed(names)) <= len(first):
                return [name.strip() for name in names], [], number
        return [], [], number
    if not rest or any(map(_NUMBER.fullmatch, rest[0][1])):
        return first, [], number + 1
    second_number, second = rest[0]
    words = [cell for cell in second if cell.lower() not in MISSING_WORDS]
    underlined = second_number == number + 1 and any(map(_RULE.fullmatch, lines[number + 2 :][:1]))
    below = [bool(_NUMBER.fullmatch(cell)) for cell in rest[-1][1]]
    misfits = [
        cell for cell, numeric in zip(second, below, strict=False) if numeric and cell in words
    ]
    is_units = 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in misfits) > len(misfits)
    is_units |= any(":m:s" in word for word in words)
    if not is_units and len(misfits) > 1 and len(set(words)) == len(_trimmed(second)):
        return _header(dict(rest), lines, separator)  # the first line was a title
    if is_units or len(misfits) > 1 or underlined:
        return first, [cell if cell in words else "" for cell in second], second_number + 1
    return first, [], number + 1


def _is_data(row: list[str], later_row: list[str]) -> bool:
    """Whether it has numbers, and no word above a number. Bands may have names such as 3.6."""
    return any(map(_NUMBER.fullmatch, row)) and all(
        _NUMBER.fullmatch(cell) or cell.lower() in MISSING_WORDS
        for cell, below in zip(row, later_row, strict=False)
        if _NUMBER.fullmatch(below)
    )


def _has_decimal_commas(rows: list[list[str]]) -> bool:
    if not any("," in "".join(row) for row in rows):
        return False
    marks = Counter(match[1] for row in rows for match in map(_FRACTION.fullmatch, row) if match)
    return marks[","] > marks["."]


def _fraction_cells(rows: list[list[str]]) -> frozenset[int]:
    """The cells where the last rows have fractions, and no id too long for a float."""
    cells = [(cell, text) for row in rows[-2:] for cell, text in enumerate(row)]
    ids = {cell for cell, text in cells if len(text) > 15 and re.match(LONG_WHOLE_NUMBER, text)}
    return (
        frozenset(cell for cell, text in cells if "." in text and _FRACTION.fullmatch(text)) - ids
    )


def _trimmed(row: Sequence[str]) -> Sequence[str]:
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return row[:end]


def _sextractor_layout(comments: Sequence[str], rows: Sequence[str]) -> Layout | None:
    """ASCII_HEAD numbers its columns in comments. A gap in the numbers is a vector."""
    columns = [match for match in map(_SEXTRACTOR_COLUMN.fullmatch, comments) if match]
    starts = [int(column[1]) - 1 for column in columns]
    if len(starts) < 2 or starts[0] != 0 or starts != sorted(set(starts)):
        return None
    if rows and not any(map(_NUMBER.fullmatch, _split_words(rows[0]))):
        return None  # numbered notes above an ordinary header
    width = max(starts[-1] + 1, len(_split_words(rows[0])) if rows else 0)
    names = Names.unique([column[2] for column in columns])
    return Layout(
        format="SExtractor ASCII_HEAD",
        separator=" ",
        preamble_lines=len(comments),
        names=names,
        starts=(*starts, width),
        has_rows=bool(rows),
        width=width,
        units={name: column[4] for name, column in zip(names, columns, strict=True)},
        descriptions={name: column[3] for name, column in zip(names, columns, strict=True)},
    )
