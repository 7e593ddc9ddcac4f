"""REDCap's API. A reply counts only if it has the expected shape: a failing server often answers 200."""

import time
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import httpx
import orjson

from app.stats.part import listed

BATCH_RECORDS = 500
MAX_REPLY_BYTES = 100_000_000
MAX_SECONDS = 120
PAUSE_SECONDS = 0.15  # REDCap bans an address that makes over 600 requests a minute.

Row = dict[str, Any]


class RedcapError(Exception):
    """Its text quotes nothing of the reply to a write, which may name an arm."""


class Project:
    def __init__(self, http: httpx.Client, url: str, token: str, id_field: str) -> None:
        self._http, self._url, self._token, self.id_field = http, url, token, id_field
        self._next_call = 0.0

    def missing_codes(self) -> list[str]:
        about = self._call(content="project")
        if not isinstance(about, dict) or "project_id" not in about:
            raise RedcapError("REDCap's reply is not a project's description")
        pairs = str(about.get("missing_data_codes") or "").replace("\n", "|").split("|")
        return [code for pair in pairs if (code := pair.partition(",")[0].strip())]

    def ids(self, since: datetime | None = None) -> list[str]:
        """Of every record, or of those changed since then. REDCap takes the time to be its own local time."""
        window = {"dateRangeBegin": f"{since.astimezone(UTC):%Y-%m-%d %H:%M:%S}"} if since else {}
        return list(dict.fromkeys(str(row[self.id_field]) for row in self._export([self.id_field], **window)))

    def records(self, ids: Sequence[str], columns: Sequence[str]) -> list[Row]:
        rows = []
        for start in range(0, len(ids), BATCH_RECORDS):
            batch = ids[start : start + BATCH_RECORDS]
            rows += (found := self._export(columns, **_numbered("records", batch)))
            if absent := set(batch) - {str(row[self.id_field]) for row in found}:
                raise RedcapError(f"REDCap's reply lacks {len(absent)} of the records that it was asked for")
        return rows

    def write(self, rows: Sequence[Row]) -> None:
        options = {"overwriteBehavior": "normal", "forceAutoNumber": "false", "returnContent": "ids"}
        self._call(content="record", type="flat", data=orjson.dumps(rows).decode(), **options)

    def _export(self, columns: Sequence[str], **more: str) -> list[Row]:
        # REDCap adds its own columns unasked, and knows a checkbox only by its field.
        fields = dict.fromkeys(name.partition("___")[0] for name in columns if not name.startswith("redcap_"))
        options = {"rawOrLabel": "raw", "decimalCharacter": ".", "exportBlankForGrayFormStatus": "true"}
        options |= {"exportDataAccessGroups": "true", **_numbered("fields", list(fields)), **more}
        rows = self._call(content="record", type="flat", **options)
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise RedcapError("REDCap's reply is not a list of records")
        if absent := sorted({name for row in rows for name in columns if name not in row}):
            raise RedcapError(f"REDCap did not send {listed(absent)}: check the name, and the token's export rights")
        return rows

    def _call(self, **parameters: str) -> Any:
        time.sleep(max(0.0, self._next_call - time.monotonic()))
        self._next_call = time.monotonic() + PAUSE_SECONDS
        status, body = self._post({"token": self._token, "format": "json", "returnFormat": "json", **parameters})
        if 300 <= status < 400:
            raise RedcapError(f"REDCap answered {status}, and redirects are not followed: correct the address")
        if status in (401, 403):
            raise RedcapError(f"REDCap answered {status}: the token is wrong, or lacks a right")
        try:
            reply = orjson.loads(body.removeprefix(BOM_UTF8))
        except orjson.JSONDecodeError:
            raise RedcapError(f"REDCap answered {status} with {'no JSON' if body else 'nothing'}") from None
        if status != 200 or (isinstance(reply, dict) and "error" in reply):
            said = str(reply.get("error", "")) if isinstance(reply, dict) and "data" not in parameters else ""
            raise RedcapError(f"REDCap answered {status} with an error {said.replace(self._token, '')[:300]}".strip())
        return reply

    def _post(self, form: dict[str, str]) -> tuple[int, bytes]:
        body, deadline = bytearray(), time.monotonic() + MAX_SECONDS
        try:
            with self._http.stream("POST", self._url, data=form) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES or time.monotonic() > deadline:
                        raise RedcapError("REDCap's reply is too long or too slow")
        except httpx.HTTPError as error:
            raise RedcapError(f"REDCap cannot be reached ({type(error).__name__})") from None
        return response.status_code, bytes(body)


@contextmanager
def opened(url: str, token: str, id_field: str) -> Iterator[Project]:
    """The operator's proxy and certificate variables apply only to https, where the token is hidden from a proxy."""
    timeout = httpx.Timeout(MAX_SECONDS, connect=10)
    with httpx.Client(follow_redirects=False, timeout=timeout, trust_env=httpx.URL(url).scheme == "https") as http:
        yield Project(http, url, token, id_field)


def _numbered(name: str, values: Sequence[str]) -> dict[str, str]:
    return {f"{name}[{index}]": value for index, value in enumerate(values)}
