"""Taking an export apart, changing it, and verifying it."""

import json
import zipfile
from contextlib import redirect_stdout
from io import StringIO

from app.cli.main import main
from app.conduct.chain import GENESIS, entry_hash


class Copy:
    """An export's tables as lists of rows, and its other files as text."""

    def __init__(self, path):
        with zipfile.ZipFile(path) as archive:
            self.files = {name: archive.read(name).decode() for name in archive.namelist()}
        lines = [name for name in self.files if name.endswith(".jsonl")]
        self.tables = {name[:-6]: list(map(json.loads, self.files.pop(name).splitlines())) for name in lines}
        self.path = path.with_name("edited.zip")

    def forge(self):
        """Make the audit log agree with the edited rows again, as somebody with the whole file could."""
        rows = {(name, row.get("entry")): row for name, table in self.tables.items() for row in table}
        previous = GENESIS
        for entry in self.tables["audit"]:
            content = json.loads(entry["content"])
            for name, row in content.get("added", {}).items():
                row |= rows[name, entry["number"]] if name != "trials" else {}
            entry["content"] = json.dumps(content)
            previous = entry["hash"] = entry_hash(previous, entry)
        self.tables["trials"][0]["head"] = previous

    def findings(self):
        with zipfile.ZipFile(self.path, "w") as archive:
            for name, rows in self.tables.items():
                archive.writestr(f"{name}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
            for name, text in self.files.items():
                archive.writestr(name, text)
        return verified(self.path, 1)


def verified(path, code=0):
    """What `equipoise verify` prints."""
    with redirect_stdout(StringIO()) as printed:
        assert main(["verify", str(path)]) == code, printed.getvalue()
    return printed.getvalue()


def download(trial, folder, role="dsmb"):
    response = trial.get(role, "/export")
    assert response.status_code == 200, response.text
    (folder / "export.zip").write_bytes(response.content)
    return folder / "export.zip"


def after_edit(path, table, index, *, forged=False, **values):
    copy = Copy(path)
    copy.tables[table][index] |= values
    if forged:
        copy.forge()
    return copy.findings()
