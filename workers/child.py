"""Celery as a child of `equipoise serve`, which ends when its parent's pipe closes, however the parent died."""

import os
import sys
import threading


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)  # A job in hand is safe: its lease runs out, and it is sent again.


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    from workers.main import app

    app.start(["--quiet", *sys.argv[1:]])
