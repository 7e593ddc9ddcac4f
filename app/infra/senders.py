"""One e-mail, or one signed call of a webhook. Each raises unless the receiver took it."""

import hmac
import smtplib
import ssl
from datetime import datetime
from email.message import EmailMessage
from email.utils import formatdate
from urllib.parse import unquote, urlsplit

import httpx

from app.infra.settings import Settings

TIMEOUT_SECONDS = 10
LOOPBACK = ("localhost", "127.0.0.1", "::1")


def send_mail(settings: Settings, address: str, notice: str, *, subject: str, text: str) -> None:
    """Over TLS, with the certificate checked, unless the relay is on this machine."""
    sender, url = settings.mail_from or "", urlsplit(settings.smtp_url or "")
    message = EmailMessage()
    message["From"], message["To"], message["Subject"], message["Date"] = sender, address, subject, formatdate()
    message["Message-ID"], message["Auto-Submitted"] = f"<{notice}@{sender.partition('@')[2]}>", "auto-generated"
    message.set_content(text, cte="quoted-printable")
    host = url.hostname or ""
    client: smtplib.SMTP
    if url.scheme == "smtps":
        client = smtplib.SMTP_SSL(host, url.port or 465, timeout=TIMEOUT_SECONDS, context=ssl.create_default_context())
    else:
        client = smtplib.SMTP(host, url.port or 587, timeout=TIMEOUT_SECONDS)
    with client:
        if url.scheme == "smtp" and host not in LOOPBACK:
            client.starttls(context=ssl.create_default_context())
        if url.username:
            client.login(unquote(url.username), unquote(url.password or ""))
        client.send_message(message)


def call_webhook(url: str, notice: str, body: bytes, secret: str, now: datetime) -> None:
    """No redirect is followed and no answer is read, so a receiver can neither steer nor flood us."""
    time = str(int(now.timestamp()))
    signature = hmac.digest(secret.encode(), f"{notice}.{time}.".encode() + body, "sha256").hex()
    headers = {"Equipoise-Id": notice, "Equipoise-Time": time, "Equipoise-Signature": signature}
    headers["Content-Type"] = "application/json"
    with httpx.stream("POST", url, content=body, headers=headers, timeout=TIMEOUT_SECONDS, trust_env=False) as answer:
        answer.raise_for_status()
