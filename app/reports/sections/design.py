"""The design in plain words."""

from collections.abc import Iterator

from app.design import Design
from app.design.description import describe
from app.reports.document import Block, Bullets, Heading, Text


def in_words(design: Design) -> Iterator[Block]:
    for index, part in enumerate(describe(design.changed(title="")).split("\n\n")):
        heading, *lines = part.split("\n  ")
        yield from (Heading(heading), Bullets(lines)) if index else (Text(" ".join(lines)),)
