"""A report as a tagged PDF. Typst sets it from JSON, so nothing that a user wrote is ever read as Typst's markup."""

import re
from functools import cache
from importlib.resources import files
from typing import Any

import orjson
import typst
from markupsafe import Markup

from app.reports.document import Block, Report, Table
from app.reports.plots.svg import Figure

FONT_PACKAGES = ("manimgx_fonts", "noto_cjk_sans_jp_regular")


def to_pdf(report: Report) -> bytes:
    sections = [{"title": title, "blocks": [_block(each) for each in blocks]} for title, blocks in report.sections]
    data = orjson.dumps(vars(report) | {"sections": sections}).decode()
    template = files("app.reports").joinpath("report.typ").read_bytes()
    written = typst.Compiler(template, font_paths=_fonts(), sys_inputs={"report": data}).compile(format="pdf")
    assert isinstance(written, bytes)
    return written


@cache
def _fonts() -> typst.Fonts:
    """Noto Sans comes with the package. The machine's own fonts serve a script that it lacks."""
    return typst.Fonts(font_paths=[str(files(name)) for name in FONT_PACKAGES])


def _block(block: Block) -> dict[str, Any]:
    if isinstance(block, Figure):
        alt = Markup(re.findall('aria-label="([^"]*)"', block.svg)[0]).unescape()
        return {"type": "Figure", "title": block.title, "note": block.caption, "svg": str(block.svg), "alt": alt}
    return {"type": type(block).__name__, **block._asdict(), "numeric": isinstance(block, Table) and block.numeric}
