"""The ways in that a new user has: `make demo` on a fresh clone, and pip with a wheel or a git URL."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

pytestmark = pytest.mark.installation
ROOT = Path(__file__).resolve().parents[2]
# Nothing of this checkout or of its virtual environment may be found.
CLEAN = {name: value for name, value in os.environ.items() if not re.match("PYTHON|VIRTUAL_ENV|MAKE|ARGS", name)}


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=CLEAN, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_story(output):
    assert len(re.findall(r"^Look \d+", output, re.M)) >= 1
    assert "The trial has ended" in output
    assert "is intact" in output


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The files that a commit made now would hold, in a repository of their own."""
    folder = tmp_path_factory.mktemp("clone")
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run("git", "init", "--quiet", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-qm", "All", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    """An empty virtual environment, in a folder whose own `app` must not shadow ours."""
    folder = tmp_path_factory.mktemp("outside")
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    (folder / "app").mkdir()
    (folder / "app" / "__init__.py").write_text("raise SystemExit('the wrong app')")
    return folder


def test_make_demo_sets_itself_up_plays_and_stays_up(clone):
    command = ["make", "demo", f"PYTHON={sys.executable}"]
    options = {"stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, cwd=clone, env=CLEAN, **options) as make:
        try:
            output = ""
            while "stays up" not in output:
                line = make.stdout.readline()
                assert line, output
                output += line
            check_story(output)
            token, url = re.search(r"TOKEN=(\S+)", output)[1], re.search(r"'(\S+/probabilities)'", output)[1]
            assert httpx.get(url, headers={"Authorization": f"Bearer {token}"}, trust_env=False).json()["ending"]
        finally:
            os.killpg(make.pid, signal.SIGINT)
            try:
                make.communicate(timeout=60)
            except subprocess.TimeoutExpired:
                os.killpg(make.pid, signal.SIGKILL)
                raise
    with pytest.raises(httpx.ConnectError):
        httpx.get(url, trust_env=False)
    assert run("git", "status", "--porcelain", cwd=clone) == ""


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_when_installed_from(source, clone, outside):
    """The second takes over the dependencies of the first, which pip chose from pyproject.toml alone."""
    pip = [outside / "venv/bin/python", "-m", "pip", "--disable-pip-version-check"]
    run(*pip, "uninstall", "--yes", "equipoise", cwd=outside)
    assert not (outside / "venv/bin/equipoise").exists()
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", clone, cwd=outside)
    requirement = next(outside.glob("*.whl")) if source == "wheel" else f"git+{clone.as_uri()}"
    run(*pip, "install", "--no-compile", requirement, cwd=outside)
    check_story(run(outside / "venv/bin/equipoise", "demo", "--exit", cwd=outside))
