from tests.api.fixtures import admin, http, new_trial, service, settings, trial

__all__ = ["admin", "http", "new_trial", "service", "settings", "trial"]
