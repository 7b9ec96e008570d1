"""What the user says about a catalog's columns. Whatever is left out is chosen by name."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from itertools import pairwise
from typing import Any

# Quoted text, brackets and commas. The prime of g'mag opens no quote.
_LIST_MARKS = re.compile(r"""`[^`]*`|"[^"]*"|(?<!\w)'[^']*'|[()\[\],]""")


def option(default: Any, metavar: str | None, help: str) -> Any:
    """A dataclass field that the command line turns into a flag."""
    return field(default=default, metadata={"metavar": metavar, "help": help})


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def split_list(value: object) -> tuple[str, ...]:
    """The items of "A,B" or of a sequence. Commas inside brackets or quotes do not separate."""
    if value is None:
        return ()
    if isinstance(value, Iterable) and not isinstance(value, str):
        return tuple(item for part in value for item in split_list(part))
    text, cuts, depth = str(value), [-1], 0
    for mark in _LIST_MARKS.finditer(text):
        depth += (mark[0] in ("(", "[")) - (mark[0] in (")", "]"))
        if mark[0] == "," and not depth:
            cuts.append(mark.start())
    items = (text[start + 1 : end].strip() for start, end in pairwise([*cuts, len(text)]))
    return tuple(filter(None, items))


@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """Lists take "A,B" or a sequence."""

    label: str | None = option(None, "COL", "The column of trusted classes.")
    star: Sequence[str] = option((), "V,..", "Labels that mean star. Words need no mapping.")
    galaxy: Sequence[str] = option((), "V,..", "Labels that mean galaxy.")
    quasar: Sequence[str] = option(
        (), "V,..|none", "Labels that mean quasar, a third class. 'none' keeps to two classes."
    )
    magnitudes: Sequence[str] = option(
        (), "A,B,..", "Magnitudes in wavelength order. Neighbouring colours are added."
    )
    features: Sequence[str] = option(
        (),
        "A,B,..",
        "Columns or expressions, such as 'psfMag_r - petroMag_r'. "
        "With + in front, they add to the automatic choice.",
    )
    reference_magnitude: str | None = option(None, "COL", "What the magnitude bins use.")
    field: Sequence[str] = option(
        (), "COL,..", "The survey field. Several columns combine; 'file' is the file's name."
    )
    region: str | None = option(None, "COL", "The parts of the sky to hold out in turn.")
    ra: str | None = option(None, "COL", "Right ascension, in degrees or h:m:s.")
    dec: str | None = option(None, "COL", "Declination, in degrees or d:m:s.")
    where: str | None = option(None, "EXPR", "Use only the rows that pass, such as 'FLAGS < 4'.")
    baseline: str | None = option(
        None, "EXPR", "A cut or probability to compare with, true for stars. Default: the survey's."
    )
    by: Sequence[str] = option((), "COL,..", "Also report against these columns, such as seeing.")
    survey: str | None = option(
        None, "NAME", "A survey preset, a preset file, or 'none'. Default: told from the columns."
    )
    table: str | None = option(None, "NAME", "Which table to read, if a file holds several.")

    def __post_init__(self) -> None:
        for entry in fields(ColumnOptions):
            if entry.default == ():
                object.__setattr__(self, entry.name, split_list(getattr(self, entry.name)))

    def as_flags(self) -> list[str]:
        """The words of a command line that gives these options."""
        return [
            word
            for name, value in vars(self).items()
            if value
            for word in (flag_of(name), ",".join(value) if isinstance(value, tuple) else str(value))
        ]
