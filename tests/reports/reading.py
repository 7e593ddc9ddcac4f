"""Asking for reports, and reading them as a person would."""

import io
import re
from html import unescape

from pypdf import PdfReader

from tests.api.client import expect
from workers.handlers import work_until_idle


def write(trial, kind, **settings):
    """Gives the report's path under the trial's."""
    number = expect(trial.post("statistician", "/reports", {"kind": kind, **settings}), 202)["id"]
    work_until_idle(trial.http.app.state.service)
    assert trial.read(f"/reports/{number}")["status"] == "done"
    return f"/reports/{number}"


def html_text(source):
    """With ` | ` after each cell of a table."""
    source = re.sub(r"</t[hd]>", " | ", re.sub(r"<style>.*?</style>", "", source, flags=re.S))
    return " ".join(unescape(re.sub("<[^>]*>", " ", source)).split())


def pdf_text(content):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(io.BytesIO(content)).pages).split())


def text_of(trial, kind, **settings):
    return html_text(trial.get("dsmb", write(trial, kind, **settings) + "/html").text)


def check_closed_report(trial):
    """Of the trial's last analysis, compared with its first."""
    last = trial.read(f"/analyses/{len(trial.analyses())}")
    path = write(trial, "closed", **({"since": 1} if last["id"] > 1 else {}))
    source = trial.get("dsmb", f"{path}/html").text
    text = html_text(source)
    assert f"{last['participants']:,} | " in text.partition("Participants | ")[2]
    assert all(row["arm"] in text for row in last["arms"])
    assert "<svg" in source
    assert not re.search(r"\bnan\b|\bNone\b|\binf\b", source)
    assert trial.get("dsmb", f"{path}/pdf").content.startswith(b"%PDF")
