"""A stand-in for REDCap's API, on loopback. It follows what REDCap's public clients and real exports show."""

import csv
import io
import json
import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

TOKEN = "0123456789ABCDEF0123456789ABCDEF"
EVENT = "redcap_event_name"
# Replies that real servers have given in place of the one asked for.
FAULTS = {
    "no bytes": (200, ""),
    "a web page": (200, "<!DOCTYPE html><html><body>Log in</body></html>"),
    "out of memory": (200, "<b>Fatal error</b>: Allowed memory size exhausted<br />[]"),
    "an error under 200": (200, '{"error": "The database connection failed"}'),
    "cut short": (200, '[{"record_id": "1", "dea'),
    "a bad token": (403, '{"error": "You do not have permissions to use the API"}'),
    "moved": (302, ""),
    "unavailable": (503, "Service Unavailable"),
}


class StandIn:
    """Flat rows, whose first column is the record's id."""

    def __init__(self, columns, rows=(), missing_codes=""):
        self.columns, self.key, self.missing_codes = list(columns), next(iter(columns)), missing_codes
        self.rows = [dict.fromkeys(columns, "") | row for row in rows]
        self.changed = {row[self.key]: datetime.now(UTC) for row in self.rows}
        self.calls, self.paths, self.hidden = [], set(), set()
        self.fault, self.drops_writes, self.trigger = None, False, None

    def save(self, record, **values):
        """As a person saving a form does. Only this fires the trigger."""
        self._store({self.key: record, **values})
        if self.trigger:
            self.trigger({"project_id": "1", "record": record, "redcap_url": self.url + "elsewhere/"})

    def value(self, record, field):
        return next((row[field] for row in self.rows if row[self.key] == record and row[field]), "")

    def answer(self, form):
        self.calls.append(form)
        if self.fault or form.get("token") != TOKEN:
            return FAULTS[self.fault or "a bad token"]
        if form["content"] == "project":
            return 200, json.dumps({"project_id": 1, "missing_data_codes": self.missing_codes})
        if form["content"] == "metadata":
            return 200, json.dumps(self._dictionary())
        return self._import(json.loads(form["data"]), form) if "data" in form else self._export(form)

    def _fields(self):
        return list(dict.fromkeys(name.partition("___")[0] for name in self.columns if name[:7] != "redcap_"))

    def _dictionary(self):
        """A form's status follows its fields, and is not listed."""
        fields, form = [], ""
        for name in reversed(self._fields()):
            if name.endswith("_complete"):
                form = name.removesuffix("_complete")
            else:
                fields.insert(0, {"field_name": name, "form_name": form})
        return fields

    def _export(self, form):
        fields, records = (
            {value for key, value in form.items() if key.startswith(f"{name}[")} for name in ("fields", "records")
        )
        if unknown := fields - set(self._fields()):
            return 400, json.dumps({"error": f'The following values in "fields" are not valid: {sorted(unknown)}'})
        since = datetime.fromisoformat(form.get("dateRangeBegin", "2000-01-01 00:00:00") + "Z")
        names = [
            name for name in self.columns if not fields or name.partition("___")[0] in fields or name[:7] == "redcap_"
        ]
        rows = [
            {name: row[name] for name in names if name not in self.hidden}
            for row in self.rows
            if (not records or row[self.key] in records) and self.changed[row[self.key]] >= since
        ]
        if form["format"] == "json":
            return 200, json.dumps(rows)
        text = io.StringIO()
        csv.writer(text).writerows([names, *(row.values() for row in rows)])
        return 200, text.getvalue()

    def _import(self, rows, form):
        for row in rows:
            if row.keys() - set(self.columns) or (EVENT in self.columns and EVENT not in row):
                return 400, json.dumps({"error": f"{row} cannot be imported"})
        for row in () if self.drops_writes else rows:
            self._store({name: value for name, value in row.items() if value})
        ids = [row[self.key] for row in rows]
        return 200, json.dumps(ids if form.get("returnContent") == "ids" else {"count": len(ids)})

    def _store(self, new):
        row = next(
            (row for row in self.rows if all(row.get(name) == new.get(name) for name in (self.key, EVENT))), None
        )
        if row is None:
            self.rows.append(row := dict.fromkeys(self.columns, ""))
        row |= new
        self.changed[new[self.key]] = datetime.now(UTC)


@contextmanager
def serving(project):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            project.paths.add(self.path)
            form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            status, text = project.answer(form)
            self.send_response(status)
            if status == 302:
                self.send_header("Location", project.url + "moved/")
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        project.url = f"http://127.0.0.1:{server.server_port}/api/"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield project
        finally:
            server.shutdown()
