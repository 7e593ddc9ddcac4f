import subprocess
import sys

SCRIPT = """
import sys
before = set(sys.modules)
from app.cli.main import main
try:
    main(["--help"])
finally:
    print(*sorted({name.partition(".")[0] for name in sys.modules.keys() - before} - sys.stdlib_module_names))
"""


def test_help_imports_no_library():
    """That is what keeps it instant."""
    shown = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True).stdout
    assert "simulate" in shown
    assert shown.splitlines()[-1] == "app"
