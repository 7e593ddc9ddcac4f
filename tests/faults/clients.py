"""Sites and an EDC that repeat each request until it is answered, and remember what they were told."""

import http.client
import json
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count

PATIENCE = 600  # Seconds for which one request is repeated.
PAUSE = 20  # The longest between two participants of one client, outside a rush.


class Clients:
    def __init__(self, port, trials):
        self.port, self.trials = port, trials
        self.answers = {trial.name: {} for trial in trials}  # By participant, the allocation.
        self.values = {trial.name: {} for trial in trials}  # By participant, each version of the outcome.
        self.seen, self._counting = Counter(), threading.Lock()
        self._rushing, self._ending, self._clients = threading.Event(), threading.Event(), []

    @contextmanager
    def running(self, size, seed):
        """At the end, each client finishes the participant in hand."""
        with ThreadPoolExecutor(size) as pool:
            self._clients = [pool.submit(self._work, each, random.Random(f"{seed}/{each}")) for each in range(size)]
            try:
                yield
            except BaseException:
                self.port = None
                raise
            finally:
                self._ending.set()
                self._rushing.set()
        self.check()

    @contextmanager
    def rush(self):
        """No client pauses, so that a fault finds requests at every stage."""
        self._rushing.set()
        try:
            yield
        finally:
            self._rushing.clear()

    def check(self):
        """Raise what a client has raised."""
        for client in self._clients:
            if client.done():
                client.result()

    def _work(self, client, chance):
        for number in count():
            if self._ending.is_set():
                return
            trial, who = chance.choice(self.trials), f"C{client}-{number}"
            request = {"participant": who, "factors": {"severity": chance.choice(["moderate", "severe"])}}
            status, self.answers[trial.name][who] = self._send(trial, "site", "/allocations", request)
            self._count("writes", *["answers lost"] * (status == 200))
            value = int(chance.random() < 0.3)
            for version in [value, 1 - value] if chance.random() < 0.1 else [value]:
                row = {"participant": who, "endpoint": "death", "value": version}
                _, receipt = self._send(trial, "edc", "/outcomes", {"outcomes": [row]})
                assert receipt["accepted"] + receipt["unchanged"] == 1, receipt
                self.values[trial.name].setdefault(who, []).append(version)
                self._count("writes", *["answers lost"] * receipt["unchanged"])
            self._rushing.wait(chance.uniform(0, PAUSE))

    def _send(self, trial, role, path, body):
        """Only the answers that say to try again are tried again: a 500 is a finding."""
        deadline = time.monotonic() + PATIENCE
        while self.port and time.monotonic() < deadline:
            try:
                with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
                    connection.request("POST", trial.path + path, json.dumps(body).encode(), trial.headers(role))
                    response = connection.getresponse()
                    text = response.read()
            except (OSError, http.client.HTTPException):
                self._count("unanswered")
            else:
                if response.status not in (429, 503):
                    assert response.status in (200, 201), (path, response.status, text)
                    return response.status, json.loads(text)
                self._count(f"answered {response.status}")
            time.sleep(random.uniform(0.1, 0.6))
        raise TimeoutError(f"no answer to {path}")

    def _count(self, *names):
        with self._counting:
            self.seen.update(names)
