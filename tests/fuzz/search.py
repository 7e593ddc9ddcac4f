"""A seeded search that goes on past a crash, and reports each distinct one. `make fuzz` makes it longer."""

import os
import signal
import traceback
from contextlib import contextmanager

import hypothesis

EFFORT = int(os.environ.get("FUZZ_EFFORT", "1"))
SEED = int(os.environ.get("FUZZ_SEED", "1"))


class HangError(BaseException):
    """Nothing in the product catches it."""


def for_many(strategy, count, attempt):
    """Call `attempt` with values of the strategy."""

    @hypothesis.seed(SEED)
    @hypothesis.settings(
        max_examples=count * EFFORT,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(strategy)
    def search(value):
        attempt(value)

    search()


@contextmanager
def within_seconds(seconds):
    """Of CPU time."""

    def interrupt(*_):
        raise HangError

    before = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 0.5)  # Again, since a finalizer may swallow it.
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


class Crashes(dict):
    """The first input that crashed at each line of the product."""

    @contextmanager
    def noting(self, what):
        try:
            yield
        except (Exception, HangError) as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [
                f"{each.filename.rpartition('/app/')[2]}:{each.lineno}" for each in frames if "/app/" in each.filename
            ]
            place = own[-1] if own else f"{error!r:.100}"
            if place not in self:
                self[place] = f"{error!r:.500}\n  at {' < '.join(own[:-5:-1])}\n  for {what!a:.700}"
                print(self[place], flush=True)

    def assert_none(self):
        assert not self, "\n".join(self.values())
