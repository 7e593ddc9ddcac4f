from tests.api.fixtures import admin, http, new_trial, service, settings, trial, work
from tests.cli.commands import equipoise

__all__ = ["admin", "equipoise", "http", "new_trial", "service", "settings", "trial", "work"]
