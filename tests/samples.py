"""Public sample files, which are kept beside the checkout. Use them with `from tests.samples import samples`."""

import os
from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "samples"


def unavailable(reason):
    """Skip the test, or fail it when EQUIPOISE_TEST_STRICT=1."""
    (pytest.fail if os.environ.get("EQUIPOISE_TEST_STRICT") == "1" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def samples():
    if not FOLDER.is_dir():
        unavailable(f"the public sample files are not in {FOLDER}")
    return FOLDER
