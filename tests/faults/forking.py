"""A deployment whose processes are forked from one that has done the imports, so that a restart takes little time."""

import multiprocessing
import os
import runpy
import sys
from pkgutil import iter_modules

from app.api import routes
from tests.service.deployments import Deployment

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        *("__main__", __name__, "app.api.main", "workers.handlers", "uvicorn.main", "uvloop", "psycopg"),
        *("celery.bin.celery", "celery.apps.worker", "celery.apps.beat", "kombu.transport.redis"),
        *(each.name for each in iter_modules(routes.__path__, f"{routes.__name__}.")),
    ]
)


class Forked:
    """Has what is used of `subprocess.Popen`."""

    def __init__(self, *arguments):
        self._process = _context.Process(target=_run_module, args=arguments)
        self._process.start()
        self.pid, self.kill, self.wait = self._process.pid, self._process.kill, self._process.join

    def poll(self):
        return self._process.exitcode


class ForkingDeployment(Deployment):
    def start(self, *names):
        for name in names:
            self.processes[name] = Forked(self.commands[name], self.environment, self.log)


def _run_module(command, environment, log):
    with log.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    os.environ.update(environment)
    sys.argv, sys.dont_write_bytecode = command, True  # A limit on the size of files would cut those short too.
    runpy.run_module(command[0], run_name="__main__")
