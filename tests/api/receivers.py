"""A real mail server and a real webhook receiver, on this machine's loopback."""

import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, HTTPServer

from aiosmtpd.controller import Controller

from tests.servers import free_port


class Mailbox:
    def __init__(self):
        self.port, self.messages, self.answer = free_port(), [], "250 OK"
        self.settings = {"smtp_url": f"smtp://127.0.0.1:{self.port}", "mail_from": "trials@example.org"}

    async def handle_DATA(self, _server, _session, envelope):
        if self.answer.startswith("250"):
            self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return self.answer

    def readers(self, subject):
        return sorted(each["To"].partition("@")[0] for each in self.messages if subject in each["Subject"])


@contextmanager
def mail_server(**options):
    mailbox = Mailbox()
    controller = Controller(
        mailbox, "127.0.0.1", mailbox.port, ready_timeout=30, server_hostname="localhost", **options
    )
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.calls.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def webhook_server():
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.calls, server.status, server.url = [], 204, f"http://127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
