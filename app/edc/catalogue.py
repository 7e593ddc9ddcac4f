"""The fields that a REDCap data dictionary declares, or that a data file has."""

from typing import NamedTuple

from app.edc.table import ERASED, LABELLED_STATUS, Table

MAX_CODES = 12
# As a downloaded dictionary names its columns, and as REDCap's API does.
_DICTIONARY = {
    "name": ("Variable / Field Name", "field_name"),
    "form": ("Form Name", "form_name"),
    "type": ("Field Type", "field_type"),
    "label": ("Field Label", "field_label"),
    "choices": ("Choices, Calculations, OR Slider Labels", "select_choices_or_calculations"),
}
_IMPLIED = {"yesno": "1, Yes | 0, No", "truefalse": "1, True | 0, False"}


class Variable(NamedTuple):
    name: str
    codes: dict[str, str]
    """Each with its label. Empty for free text, numbers and dates."""
    label: str = ""
    form: str = ""
    checkbox: bool = False


def declared(table: Table) -> list[Variable] | None:
    """None if the table is no dictionary."""
    columns = []
    for names in _DICTIONARY.values():
        if (at := next((at for at in map(table.find, names) if at is not None), None)) is None:
            return None
        columns.append(table.column(at))
    return [
        Variable(name, _choices(kind, choices), label, form, kind == "checkbox")
        for name, form, kind, label, choices in zip(*columns, strict=True)
        if kind not in ("descriptive", "file")
    ]


def seen(table: Table) -> list[Variable]:
    """A column with few distinct values is taken to hold codes."""
    found = []
    for at, name in enumerate(table.header):
        if name.strip() and name != LABELLED_STATUS:
            texts = set(table.column(at)) - {"", ERASED}
            found.append(Variable(name.strip(), {text: text for text in sorted(texts) if len(texts) <= MAX_CODES}))
    return found


def _choices(kind: str, text: str) -> dict[str, str]:
    text = text if kind in ("radio", "dropdown", "checkbox") else _IMPLIED.get(kind, "")
    pairs = (each.partition(",") for each in text.split("|") if each.strip())
    return {code.strip(): label.strip() for code, _, label in pairs}
