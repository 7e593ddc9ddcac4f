"""A cap on memory and on time, and what the manual says a limit is."""

import re
import resource
from contextlib import contextmanager
from pathlib import Path

from tests.fuzz.search import within_seconds

CAP_BYTES, CAP_SECONDS = 500_000_000, 10
PAGE = (Path(__file__).parents[2] / "docs" / "limits.md").read_text(encoding="utf-8")
STATED = dict(re.findall(r"^\| (.+?) \| ([\d,]+(?: M\w+)?) \|", PAGE, re.MULTILINE))


@contextmanager
def capped():
    """The memory is on top of what the process has now."""
    held = 1024 * int(re.search(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    before = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (held + CAP_BYTES, before[1]))
    try:
        with within_seconds(CAP_SECONDS):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


def names_its_figure(limit, message):
    return re.search(rf"(?<![\d.]){STATED[limit].replace(',', '')}(?!\d)", message.replace(",", ""))
