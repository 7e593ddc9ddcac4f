"""Mail over TLS, to a real server on loopback with a certificate made here."""

import smtplib
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from app.infra import senders
from app.infra.settings import Settings
from tests.api.receivers import mail_server

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data is deprecated")  # The server's own use of it.


def certified(path, name):
    """A server's context, whose certificate signs itself and is written to `path`."""
    key, subject, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=Mail"),
        datetime.now(UTC),
    )
    draft = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    certificate = draft.add_extension(x509.SubjectAlternativeName([name]), False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


@pytest.mark.parametrize(
    ("scheme", "server", "refusal"),
    [
        *((scheme, "trusted", None) for scheme in ("smtp", "smtps")),
        *(
            (scheme, server, ssl.SSLCertVerificationError)
            for scheme in ("smtp", "smtps")
            for server in ("unknown", "misnamed")
        ),
        ("smtp", "plain", smtplib.SMTPNotSupportedError),
    ],
)
def test_a_password_and_a_message_go_only_to_a_server_that_proves_its_name(
    scheme, server, refusal, tmp_path, monkeypatch
):
    monkeypatch.setattr(senders, "LOOPBACK", ())  # So that this server counts as another machine's.
    name = x509.DNSName("mail.example.org") if server == "misnamed" else x509.IPAddress(ip_address("127.0.0.1"))
    context, log_ins = certified(tmp_path / "server.pem", name), []
    if server != "unknown":
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "server.pem"))

    def authenticate(*arguments):
        log_ins.append(tuple(arguments[-1]))
        return AuthResult(success=True)

    tls = {"ssl_context": context} if scheme == "smtps" else {"tls_context": context, "require_starttls": True}
    with mail_server(
        authenticator=authenticate, auth_require_tls=False, **({} if server == "plain" else tls)
    ) as mailbox:
        url = f"{scheme}://ann:p%40ss@127.0.0.1:{mailbox.port}"
        settings = Settings(**mailbox.settings | {"smtp_url": url}, mail_to="example.org")
        if refusal:
            with pytest.raises(refusal):
                senders.send_mail(settings, "bo@example.org", "1", subject="News", text="Hello")
            assert (log_ins, mailbox.messages) == ([], [])
        else:
            senders.send_mail(settings, "bo@example.org", "1", subject="News", text="Hello")
            assert (log_ins, mailbox.readers("News")) == ([(b"ann", b"p@ss")], ["bo"])
