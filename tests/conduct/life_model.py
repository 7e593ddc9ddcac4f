"""What a small trial must answer at each point of its life, in plain Python that shares nothing with the service."""

from collections import Counter
from dataclasses import dataclass, field

SIZE, LOOK_EVERY = 9, 3
FINAL = SIZE // LOOK_EVERY


@dataclass
class Model:
    arms: set
    active: bool = False
    lock: str | None = None  # Or `locked`, `requested` or `unblinded`.
    people: dict = field(default_factory=dict)  # By participant, the site and the severity.
    given: dict = field(default_factory=dict)  # By participant, the arm.
    values: dict = field(default_factory=dict)
    pauses: dict = field(default_factory=dict)  # By entry, the site and the arm. None is all of them.
    closed_sites: set = field(default_factory=set)
    cuts: list = field(default_factory=list)  # For each look that has fallen due, the participants and their values.
    looks_done: int = 0
    pending: int | None = None  # The look that waits for a review.
    ended: bool = False

    def offer(self, site):
        paused = {arm for where, arm in self.pauses.values() if where in (None, site)}
        return set() if None in paused else self.arms - paused

    def randomize(self, who, site, severity):
        if who in self.people:
            return 200 if self.people[who] == (site, severity) else 409
        is_open = self.active and not self.lock and len(self.people) < SIZE and site not in self.closed_sites
        if not is_open or len(self.offer(site)) < 2:
            return 409
        self.people[who] = site, severity
        return 201

    def report(self, who, value):
        """The count of the receipt that it adds to, or None if the request is refused."""
        if not self.active:
            return None
        if who not in self.people:
            return "rejected"
        if self.values.get(who) == value:
            return "unchanged"
        if self.lock:
            return None
        self.values[who] = value
        if len(self.values) // LOOK_EVERY > len(self.cuts):
            self.cuts.append((list(self.people), dict(self.values)))
        return "accepted"

    def tick(self):
        """The look that starts now, if one does. Those that are due together merge into the latest."""
        if self.lock == "unblinded" or self.pending or self.ended or len(self.cuts) == self.looks_done:
            return None
        self.pending = len(self.cuts)
        return self.pending

    def counts(self, look):
        """By arm: randomized, observed and events, as they were when the look fell due."""
        people, values = self.cuts[look - 1]
        lists = people, values, [who for who in values if values[who]]
        counted = [Counter(self.given[who] for who in each) for each in lists]
        return {arm: [each[arm] for each in counted] for arm in counted[0]}

    def review(self, approved):
        self.looks_done, self.ended, self.pending = self.pending, approved and self.pending == FINAL, None

    def close_arm(self, arm):
        if not self.active or self.lock or self.pending or self.ended:
            return 409
        self.arms = self.arms - {arm}
        return 201

    def step_lock(self, step):
        before, after = {
            "lock": ([None], "locked"),
            "request-unlock": (["locked", "requested"], "requested"),
            "unlock": (["requested"], None),
            "unblind": (["locked", "requested"], "unblinded"),
        }[step]
        if not self.active or self.lock not in before:
            return 409
        self.lock = after
        return 200
