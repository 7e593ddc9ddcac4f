"""SVG with attributes alone: no style, script or id, so any number of figures fit in a page under a strict policy."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup, escape

WIDTH = 720
SIZE = 12
INK, MUTED, GRID, RULE = "#1b2733", "#55626f", "#e4e8ec", "#9aa5b1"
ALERT = "#b42318"
FONTS = "'Noto Sans', FiraGO, system-ui, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"

# After Okabe and Ito, darkened to a contrast of 3:1 on white.
_COLOURS = ("#0b6bb0", "#d55e00", "#00896a", "#b2559a", "#a87b00", "#3a9ac9", "#6a4fb3", "#7a4b2a")
_SHAPES = (
    "m-3.4 0a3.4 3.4 0 1 0 6.8 0a3.4 3.4 0 1 0-6.8 0z",
    "m-3-3h6v6h-6z",
    "m0-4.2l4 7.2h-8z",
    "m0-4.3l4.3 4.3-4.3 4.3-4.3-4.3z",
    "m0 4.2l4-7.2h-8z",
)
_DASHES = (None, "7 3", "2 3", "9 3 2 3")
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Figure:
    """In a template, `{{ figure }}` gives the whole `<figure>`, and `{{ figure.svg }}` the drawing alone."""

    kind: str
    title: str
    caption: str
    svg: Markup

    def __html__(self) -> Markup:
        caption = Markup("<figcaption><strong>{}</strong> {}</figcaption>").format(self.title + ".", self.caption)
        return Markup('<figure class="plot">{}{}</figure>').format(self.svg, caption)


class Pen(NamedTuple):
    """Series differ in shape or dash as well as in colour, for a reader who sees none."""

    colour: str = _COLOURS[0]
    shape: str | None = None
    dash: str | None = None
    width: float = 1.8
    fill: float = 0.0
    """The opacity of the area that it encloses."""


CONTROL = Pen(MUTED, _SHAPES[1])


def pen(index: int) -> Pen:
    return Pen(_COLOURS[index % len(_COLOURS)], _SHAPES[index * 2 % len(_SHAPES)], dash(index // len(_COLOURS)))


def dash(index: int) -> str | None:
    return _DASHES[index % len(_DASHES)]


def tag(name: str, content: str = "", **attributes: str | float | None) -> str:
    """`content` is markup already."""
    written = "".join(
        f' {key.replace("_", "-")}="{_safe(value) if isinstance(value, str) else format(round(value, 2), "g")}"'
        for key, value in attributes.items()
        if value is not None
    )
    return f"<{name}{written}>{content}</{name}>" if content else f"<{name}{written}/>"


def text(x: float, y: float, words: str, anchor: str = "start", fill: str = INK, bold: bool = False) -> str:
    """Centred on `y`."""
    weight = 600 if bold else None
    return tag("text", _safe(words), x=x, y=y + 0.35 * SIZE, text_anchor=anchor, fill=fill, font_weight=weight)


def path(points: Iterable[tuple[float, float]], using: Pen) -> str:
    if not (route := "L".join(f"{x:.1f} {y:.1f}" for x, y in points)):
        return ""
    area: dict[str, str | float] = {"fill": using.colour, "fill_opacity": using.fill} if using.fill else {}
    stroke = using.colour if using.width else None
    return tag("path", "", d=f"M{route}", stroke=stroke, stroke_width=using.width, stroke_dasharray=using.dash, **area)


def marks(points: Iterable[tuple[float, float]], using: Pen) -> str:
    route = "".join(f"M{x:.1f} {y:.1f}{using.shape or _SHAPES[0]}" for x, y in points)
    return route and tag("path", d=route, fill=using.colour, stroke="#fff", stroke_width=0.6)


def box(left: float, top: float, width: float, height: float, fill: str) -> str:
    return tag("rect", x=left, y=top, width=max(width, 0), height=height, fill=fill)


def document(parts: Iterable[str], height: float, description: str) -> Markup:
    return Markup(
        tag(
            "svg",
            box(0, 0, WIDTH, height, "#fff") + "".join(parts),
            xmlns="http://www.w3.org/2000/svg",
            viewBox=f"0 0 {WIDTH} {height:.0f}",
            role="img",
            aria_label=description,
            font_family=FONTS,
            font_size=SIZE,
            fill="none",
            stroke_linejoin="round",
        )
    )


def width(words: str) -> float:
    """A generous estimate, since the reader's font is not known."""
    return SIZE * sum(
        1.0 if unicodedata.east_asian_width(each) in "WF" else 0.7 if each.isupper() else 0.56 for each in words
    )


def fitted(words: str, room: float) -> str:
    """Cut in the middle, because long names tend to differ at their ends."""
    if width(words) <= room:
        return words
    kept = max(int(len(words) * room / width(words)) - 2, 2)
    return f"{words[: kept - kept // 2]}…{words[-(kept // 2) :]}"


def _safe(words: str) -> str:
    return str(escape(_NOT_XML.sub(" ", words)))
