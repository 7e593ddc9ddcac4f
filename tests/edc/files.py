"""Reading a file, alone or into a trial."""

import io
from datetime import UTC, datetime

from app.design import parse_design
from app.edc import values
from app.edc.loading import load
from app.edc.mapping_checks import parse_mapping
from tests.api.client import design, expect

BINARY, NUMBER = {"type": "binary", "better": "lower"}, {"type": "continuous", "better": "lower"}
TIMED = {"type": "time_to_event", "better": "lower", "due_days": 365}
ENDPOINTS = {"death": BINARY, "score": NUMBER, "relapse": TIMED}
START = datetime(2024, 1, 1, tzinfo=UTC)


def loaded(content, endpoints, **mapping):
    checked = parse_design(design(endpoints=ENDPOINTS))
    mapping = parse_mapping({"format": 1, "endpoints": endpoints, **mapping}, checked)
    return checked, load(checked, io.BytesIO(content), mapping)


def read(content, endpoint, entry, **mapping):
    """By participant, a value or the text of its refusal."""
    checked, fields = loaded(content, {endpoint: entry}, **mapping)
    (series,) = values.outcomes(checked, fields, values.Calendar(dict.fromkeys(fields.roster(), START), None)).values()
    return {
        name: str(each.value) if isinstance(each.value, ValueError) else each.value for name, each in series.items()
    }


def send(trial, content, mapping=None, role="edc", **options):
    if mapping:
        options["mapping"] = expect(trial.post(role, "/mappings", {"format": 1, **mapping}), 201)["id"]
    content = content.encode() if isinstance(content, str) else content
    headers = trial.headers(role) | {"Content-Type": "application/octet-stream"}
    return trial.http.post(f"{trial.path}/imports", params=options, content=content, headers=headers)


def tally(report):
    """New, changed, unchanged and refused."""
    counts = tuple(report["counts"][name] for name in ("new", "changed", "unchanged", "refused"))
    assert sum(counts) == report["counts"]["values"]
    return counts


def upload(trial, content, mapping=None, **options):
    return expect(send(trial, content, mapping, **options), 200)


def stored(trial, endpoint="death"):
    rows = trial.read("/outcomes", limit=1000)["items"]
    return {row["participant"]: row["value"] for row in rows if row["endpoint"] == endpoint}
