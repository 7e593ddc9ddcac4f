import socket
import threading

import pytest
import uvicorn

from tests.api.fixtures import admin, http, new_trial, service, settings, trial, work
from tests.cli.commands import equipoise
from tests.samples import samples

__all__ = ["admin", "equipoise", "http", "new_trial", "samples", "service", "settings", "trial", "work"]


@pytest.fixture
def url(http):
    """The same service on a socket, for the commands."""
    server = uvicorn.Server(uvicorn.Config(http.app, log_config=None, ws="none", loop="asyncio"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()
