from tests.api.fixtures import admin, http, new_trial, service, settings, trial, work

__all__ = ["admin", "http", "new_trial", "service", "settings", "trial", "work"]
