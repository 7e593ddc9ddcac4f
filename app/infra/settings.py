"""Settings, from EQUIPOISE_* variables. Without a database URL, everything lives in the data directory."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.errors import InputError, Problem

PREFIX = "EQUIPOISE_"
ADDRESS_PATTERN = r"^[A-Za-z0-9_+'-]+(\.[A-Za-z0-9_+'-]+)*@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*$"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    data_dir: Path = Path("equipoise-data")
    """Holds the database, the broker and the key, unless the next three are set."""
    database_url: str | None = Field(None, pattern=r"^(postgresql(\+psycopg)?|sqlite)://", repr=False)
    """`postgresql://user:password@host/database`; by default, SQLite."""
    broker_url: str | None = Field(None, repr=False)
    """`redis://host:6379/0`; by default, SQLite."""
    secret_key: SecretStr | None = Field(None, min_length=32)
    """At least 32 characters, the same for every process, and required with a database URL."""
    tick_seconds: float = Field(1, gt=0)
    """How often the scheduler asks what is due."""
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
    idle_minutes: float = Field(15, gt=0, le=720)
    """After which a person's session ends."""
    public_url: str | None = Field(None, pattern=r"^https?://[^/\s]+/?$")
    """Where people reach the pages. With it, an invitation is a link."""
    smtp_url: str | None = Field(None, pattern=r"^smtps?://[^/]+/?$", repr=False)
    """`smtp://user:password@host:587`, or `smtps://`. Without it, no mail is sent."""
    mail_from: str | None = Field(None, pattern=ADDRESS_PATTERN)
    """The sender's address."""
    mail_to: str = ""
    """The domains and addresses that may be written to, between commas."""
    alerts_to: str | None = Field(None, pattern=ADDRESS_PATTERN)
    """The address that is told of lock-outs and resets."""
    webhook_urls: str = ""
    """The URLs that may be called, between commas."""
    checkpoint_file: Path | None = None
    """Where the worker appends the audit logs' checkpoints."""

    @model_validator(mode="after")
    def _has_key(self) -> Self:
        # A key made up on one machine could not open the secrets that another one sealed.
        if self.database_url and not self.secret_key:
            raise ValueError(f"{PREFIX}SECRET_KEY is required with {PREFIX}DATABASE_URL")
        return self

    @model_validator(mode="after")
    def _has_addresses(self) -> Self:
        if self.smtp_url and not (self.mail_from and (self.mail_to or self.alerts_to)):
            raise ValueError(f"{PREFIX}MAIL_FROM and {PREFIX}MAIL_TO are required with {PREFIX}SMTP_URL")
        return self

    def may_mail(self, address: str) -> bool:
        allowed = _listed(f"{self.mail_to},{self.alerts_to or ''}".lower())
        return bool(self.smtp_url and allowed & {address.lower(), address.lower().partition("@")[2]})

    def may_call(self, url: str) -> bool:
        return url in _listed(self.webhook_urls)

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{self.database_file}"

    @property
    def database_file(self) -> Path:
        return self.data_dir.resolve() / "equipoise.db"

    @property
    def checkpoints(self) -> Path | None:
        """Where the worker appends checkpoints. A server with no data directory must be told."""
        return self.checkpoint_file or (None if self.database_url else self.data_dir / "checkpoints.jsonl")

    @property
    def broker(self) -> str:
        return self.broker_url or f"sqla+sqlite:///{self.data_dir.resolve() / 'broker.db'}"

    def environment(self) -> dict[str, str]:
        """The variables that give a child process these settings."""
        values = dict(self, secret_key=self.secret_key and self.secret_key.get_secret_value())
        return {PREFIX + name.upper(): str(value or "") for name, value in values.items()}


def _listed(text: str) -> set[str]:
    return {each.strip() for each in text.split(",")} - {""}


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
