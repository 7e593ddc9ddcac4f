"""Settings, from EQUIPOISE_* variables. Without a database URL, everything lives in the data directory."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.errors import InputError, Problem

PREFIX = "EQUIPOISE_"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("equipoise-data")
    database_url: str | None = Field(None, pattern=r"^(postgresql(\+psycopg)?|sqlite)://", repr=False)
    broker_url: str | None = Field(None, repr=False)
    secret_key: SecretStr | None = Field(None, min_length=32)
    tick_seconds: float = Field(1, gt=0)
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"

    @model_validator(mode="after")
    def _has_key(self) -> Self:
        # A key made up on one machine could not open the secrets that another one sealed.
        if self.database_url and not self.secret_key:
            raise ValueError(f"{PREFIX}SECRET_KEY is required with {PREFIX}DATABASE_URL")
        return self

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{self.data_dir.resolve() / 'equipoise.db'}"

    @property
    def broker(self) -> str:
        return self.broker_url or f"sqla+sqlite:///{self.data_dir.resolve() / 'broker.db'}"

    def environment(self) -> dict[str, str]:
        """The variables that give a child process these settings."""
        values = dict(self, secret_key=self.secret_key and self.secret_key.get_secret_value())
        return {PREFIX + name.upper(): str(value or "") for name, value in values.items()}


def read_settings(**given: Any) -> Settings:
    """The environment's settings, overridden by those of `given` that are not None."""
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        problems = (
            Problem(each["msg"].removeprefix("Value error, "), "".join(f"{PREFIX}{n}".upper() for n in each["loc"]))
            for each in error.errors()
        )
        raise InputError(*problems) from None
