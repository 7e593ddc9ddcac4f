from tests.cli.commands import equipoise
from tests.samples import samples

__all__ = ["equipoise", "samples"]
