"""Rows as CSV or Dataset-JSON 1.1, with names and types that R, SAS and spreadsheets all take."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, NamedTuple

import orjson

MAX_NAME = 32  # SAS's limit.
_FORMULA = re.compile(r"\s*[-+=@]|[\t\r]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")


class Dataset(NamedTuple):
    name: str
    label: str
    columns: Mapping[str, str]
    """Each column's Dataset-JSON type."""
    rows: Sequence[Mapping[str, Any]]

    @property
    def names(self) -> list[str]:
        """Of letters, digits and underscores, and distinct in any letter case."""
        names: dict[str, str] = {}
        for column in self.columns:
            name = stem = re.sub(r"\W", "_", column, flags=re.ASCII)[:MAX_NAME]
            for number in range(2, len(self.columns) + 2):
                if name.casefold() not in names:
                    break
                name = f"{stem[: MAX_NAME - 4]}_{number}"
            names[name.casefold()] = name
        return list(names.values())

    @property
    def cells(self) -> list[list[Any]]:
        return [[_cell(row.get(name)) for name in self.columns] for row in self.rows]


def as_csv(dataset: Dataset) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer).writerows([dataset.names, *(map(_inert, row) for row in dataset.cells)])
    text = buffer.getvalue()
    # Excel needs the mark to see UTF-8, and other programs are happier without it.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def as_dataset_json(dataset: Dataset, study: str, now: datetime) -> bytes:
    cells, columns = dataset.cells, []
    for at, (name, (label, kind)) in enumerate(zip(dataset.names, dataset.columns.items(), strict=True)):
        column: dict[str, Any] = {
            "itemOID": f"IT.{dataset.name}.{name}",
            "name": name,
            "label": label,
            "dataType": kind,
        }
        if kind == "string":
            column["length"] = max((len(row[at].encode()) for row in cells if row[at]), default=1)
        elif kind == "datetime":
            column |= {"targetDataType": "integer", "displayFormat": "E8601DT19."}
        columns.append(column)
    about = {
        "datasetJSONCreationDateTime": _cell(now),
        "datasetJSONVersion": "1.1.0",
        "sourceSystem": {"name": "Equipoise", "version": version("equipoise")},
        "studyOID": study,
        "itemGroupOID": f"IG.{dataset.name}",
        "records": len(cells),
        "name": dataset.name,
        "label": dataset.label,
    }
    return orjson.dumps(about | {"columns": columns, "rows": cells})


def _cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S")
    return int(value) if isinstance(value, bool) else value


def _inert(value: Any) -> Any:
    """A spreadsheet would run text such as =A1 as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
