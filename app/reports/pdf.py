"""A report as a tagged PDF. Typst sets it from JSON, so nothing that a user wrote is ever read as Typst's markup."""

import re
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson
import pymupdf_fonts  # type: ignore[import-untyped]
import typst
from markupsafe import Markup

from app.reports.document import Block, Report, Table
from app.reports.plots.svg import Figure

FONTS = ("notos", "notosbo", "figo", "figbo", "symbol1", "math")
"""Noto Sans, FiraGO and symbols. The machine's own fonts serve the scripts that they lack."""
NO_FONT = (
    "The machine that wrote this PDF has no font for some of its characters, which show as boxes. The HTML report has"
    " them all. Install the Noto fonts on that machine, and write the report again."
)


def to_pdf(report: Report) -> bytes:
    """PDF/A, unless a character has no font: that standard refuses it, and the cover then says so."""
    sections = [{"title": title, "blocks": [_block(each) for each in blocks]} for title, blocks in report.sections]
    template = files("app.reports").joinpath("report.typ").read_bytes()

    def written(folder: str, warning: str | None) -> bytes:
        inputs = {"report": orjson.dumps(vars(report) | {"sections": sections, "warning": warning}).decode()}
        compiler = typst.Compiler(template, font_paths=typst.Fonts(font_paths=[folder]), sys_inputs=inputs)
        content = compiler.compile(format="pdf", pdf_standards=[] if warning else "a-2b")
        assert isinstance(content, bytes)
        return content

    with TemporaryDirectory() as folder:
        for name in FONTS:
            Path(folder, f"{name}.ttf").write_bytes(pymupdf_fonts.myfont(name))
        try:
            return written(folder, None)
        except typst.TypstError as error:
            if "could not be displayed" not in error.message:
                raise
            return written(folder, NO_FONT)


def _block(block: Block) -> dict[str, Any]:
    if isinstance(block, Figure):
        alt = Markup(re.findall('aria-label="([^"]*)"', block.svg)[0]).unescape()
        return {"type": "Figure", "title": block.title, "note": block.caption, "svg": str(block.svg), "alt": alt}
    return {"type": type(block).__name__, **block._asdict(), "numeric": isinstance(block, Table) and block.numeric}
