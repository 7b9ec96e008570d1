"""The font of the PDF figures: STIX, which is like the Times of most journals.

It is narrower than the DejaVu in which a figure is measured, so the layout holds. Embedding a whole
TrueType font takes longer than drawing the figure, so the usual letters are cut out of it once.
"""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

from fontTools import subset
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from matplotlib.text import Text

_FAMILIES = ["STIXGeneral", "DejaVu Sans"]
_USUAL_LETTERS = frozenset([*map(chr, range(32, 127)), *"\n\N{MINUS SIGN}\N{SUPERSCRIPT TWO}"])


def use_paper_font(figure: Figure) -> None:
    for text in figure.findobj(Text):
        if _USUAL_LETTERS.issuperset(text.get_text()):
            text.get_fontproperties().set_file(_small_font())
        else:
            text.set_fontfamily(_FAMILIES)


@cache
def _small_font() -> Path:
    options = subset.Options(layout_features=[], notdef_outline=True)
    options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB"]
    cutter = subset.Subsetter(options)
    cutter.populate(text="".join(_USUAL_LETTERS))
    path = Path(tempfile.mkdtemp(prefix="sgsep-"), "font.ttf")
    atexit.register(shutil.rmtree, path.parent, ignore_errors=True)
    with subset.load_font(findfont(_FAMILIES[0]), options) as font:
        cutter.subset(font)
        font.save(path)
    return path
