"""Write small PDFs with text at exact positions, on US Letter pages."""

import textwrap
from io import BytesIO
from math import cos, radians, sin
from string import ascii_letters
from typing import NamedTuple

from gistmill.document.formats.pdf import parse_pdf

_FONT_NAMES = ("Helvetica", "Helvetica-Bold", "Courier")
_LIGATURE_CODES = str.maketrans({"ﬁ": "\x01", "ﬂ": "\x03"})
_ENCODING = "<</BaseEncoding/WinAnsiEncoding/Differences[1/fi 3/fl]>>"
_BITMAP_FONT = (
    "<</Type/Font/Subtype/Type3/FontBBox[0 0 42 60]/FontMatrix[1 0 0 1 0 0]/FirstChar 32"
    f"/LastChar 126/Widths[{'42 ' * 95}]/Encoding/WinAnsiEncoding"
    f"/CharProcs<<{''.join(f'/{name} 4 0 R' for name in [*ascii_letters, 'comma', 'period'])}>>>>"
)
# Hashes that match no password, the empty one included.
_ENCRYPTION = (
    f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>/ID[<01><01>]"
)


class Text(NamedTuple):
    """One line, `y` points below the top of the page. Braces in `text` enclose a superscript."""

    text: str
    x: float = 72
    y: float = 100
    size: float = 10
    font: str = "Helvetica"
    angle: float = 0


def stack_lines(lines, x=72, y=100, size=10, leading=1.25):
    """Return a `Text` for each of `lines`, `leading` ems apart."""
    return [Text(line, x, y + index * leading * size, size) for index, line in enumerate(lines)]


def wrap_text(text, width=80):
    """Return `text` in lines of at most `width` characters."""
    return textwrap.wrap(text, width, break_on_hyphens=False)


def build_pdf(pages, *, is_encrypted=False, is_rotated=False):
    """Return a PDF that draws each list of `Text` in `pages` in the order given."""
    fonts = "".join(
        f"/{name}<</Type/Font/Subtype/Type1/BaseFont/{name}/Encoding{_ENCODING}>>"
        for name in _FONT_NAMES
    )
    fonts += f"/Bitmap{_BITMAP_FONT}"
    kids = " ".join(f"{5 + 2 * index} 0 R" for index in range(len(pages)))
    geometry = "/MediaBox[0 0 792 612]/Rotate 90" if is_rotated else "/MediaBox[0 0 612 792]"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>",
        f"<</Font<<{fonts}>>>>",
        "<</Length 33>>stream\n42 0 2 0 40 38 d1 2 0 38 38 re f\nendstream",
    ]
    for page in pages:
        stream = "0 1 -1 0 792 0 cm\n" * is_rotated + "\n".join(map(_draw_text, page))
        contents = f"/Contents {len(objects) + 2} 0 R"
        objects.append(f"<</Type/Page/Parent 2 0 R{geometry}/Resources 3 0 R{contents}>>")
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R{_ENCRYPTION * is_encrypted}>>".encode()


def _draw_text(text):
    a, b = cos(radians(text.angle)), sin(radians(text.angle))
    operators = [f"BT {a:.4f} {b:.4f} {-b:.4f} {a:.4f} {text.x} {792 - text.y} Tm"]
    for index, part in enumerate(text.text.replace("}", "{").split("{")):
        size, rise = (0.7 * text.size, 0.35 * text.size) if index % 2 else (text.size, 0)
        encoded = part.translate(_LIGATURE_CODES).encode("cp1252").hex()
        operators.append(f"/{text.font} {size:.2f} Tf {rise:.2f} Ts <{encoded}> Tj")
    return " ".join([*operators, "ET"])


def parse_pages(*pages, **options):
    """Build a PDF of `pages` with `options`, and return the kind and text of each parsed block."""
    document = parse_pdf(BytesIO(build_pdf(pages, **options)))
    return [(block.kind, document.get_block_text(block)) for block in document.blocks]


BRIDGE = (
    "The town council voted on Tuesday to close the old bridge for six months of urgent repairs,"
    " after engineers found deep cracks in two of its concrete piers during an inspection last"
    " month, and the work will be paid for by a grant from the state."
)
FERRY = (
    "A free ferry will carry pedestrians and cyclists across the river every half hour while the"
    " road is closed, and drivers will be sent along the ring road, which adds twenty minutes to"
    " each trip between the market and the railway station."
)
SHOPS = (
    "Shop owners on the east bank say that they fear losing a third of their summer trade, so the"
    " council has promised to review its parking charges and to finish all of the work well before"
    " the autumn floods reach the lower town."
)
