"""Bringing a database's tables up to date."""

from alembic import command
from alembic.config import Config

from app.infra.database import Database
from app.infra.settings import Settings

MIGRATION_LOCK = 0x45515549  # Any number that every instance agrees on.


def migrate(settings: Settings) -> None:
    """Create or upgrade the tables. Several processes may do so at once."""
    if not settings.database_url:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    database, config = Database(settings.database), _config()
    try:
        with database.write() as connection:
            if not database.is_sqlite:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    finally:
        database.engine.dispose()


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", "migrations:.")
    return config
