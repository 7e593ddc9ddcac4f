from tests.api.fixtures import admin, http, service, settings, work

__all__ = ["admin", "http", "service", "settings", "work"]
