"""A file with its mapping, or with the one that its columns' names imply."""

from typing import IO

from app.design import Design
from app.edc.fields import Fields, Value
from app.edc.mapping import Mapping
from app.edc.mapping_checks import named_columns, named_mapping
from app.edc.readers import read_table


def load(design: Design, file: IO[bytes], mapping: Mapping | None) -> Fields:
    table = read_table(file, mapping.wanted() if mapping else named_columns(design))
    return Fields(table, mapping or named_mapping(design, table))


def is_long(fields: Fields) -> bool:
    """Of a file with no mapping."""
    return any(entry.where for entry in fields.mapping.endpoints.values())


def strays(fields: Fields, mapping: Mapping | None) -> list[Value]:
    """The refusals that belong to no participant's endpoint. Call it once everything has been read."""
    if mapping or not is_long(fields):
        return fields.unnamed
    # A mapping picks the rows that it wants. In a long file with none, every row is meant to count.
    cause = ValueError("the design has no such endpoint or visit, or the file lacks the columns for its value")
    lines = zip(fields.table.lines, fields.selected, strict=True)
    return fields.unnamed + [Value(cause, line, "endpoint") for line, selected in lines if not selected]
