"""A trial driven through the REST API, in this process or over a socket."""

from datetime import UTC, datetime, timedelta

from app.conduct.roles import AT_A_SITE, Role

# Names that nothing else contains, so that a search finds any leak.
CONTROL, GOOD, POOR = ARMS = ("zzcontrol", "zzgood", "zzpoor")
RATES = {CONTROL: 0.5, GOOD: 0.2, POOR: 0.5}
INFERIOR = {"name": "inferior", "when": "p_benefit < 0.01", "then": "drop_arm"}
SUPERIOR = {"name": "superior", "when": "p_benefit > 0.995", "then": "stop_trial", "verdict": "success"}


def design(**changes):
    return {
        "format": 1,
        "title": "Two drugs against usual care",
        "blinding": "open",
        "review": "none",
        "factors": {"severity": ["moderate", "severe"]},
        "arms": [{"id": CONTROL, "control": True}, {"id": GOOD}, {"id": POOR}],
        "endpoints": {"death": {"type": "binary", "better": "lower"}},
        "models": {"primary": {"kind": "conjugate", "endpoint": "death", "prior": {"beta": [1, 1]}, "time": "ignored"}},
        "quantities": {
            "p_best": {"kind": "best", "model": "primary"},
            "p_benefit": {"kind": "benefit", "model": "primary", "margin": 0},
        },
        "allocation": {"kind": "adaptive", "weight": "p_best ** 0.5", "floor": 0.1},
        "looks": {"count": "outcomes", "first": 60, "every": 60},
        "max_participants": 100_000,
        "rules": [],
    } | changes


class Clock:
    """Each reading is a millisecond later."""

    def __init__(self):
        self.time = datetime(2030, 1, 1, tzinfo=UTC)

    def __call__(self):
        self.time += timedelta(milliseconds=1)
        return self.time


def expect(response, status):
    assert response.status_code == status, response.text
    return response.json()


class Trial:
    """A trial with the sites `north` and `south`, and a token for each role."""

    def __init__(self, http, admin, document, *, name="t1", mode="test", activate=True):
        self.http, self.name, self.path = http, name, f"/api/v1/trials/{name}"
        self.tokens, self.arms, self.kits = {"admin": admin}, {}, {}
        body = {"id": name, "mode": mode, "design": document}
        expect(http.post("/api/v1/trials", json=body, headers=self.headers("admin")), 201)
        for site in ("north", "south"):
            expect(self.post("admin", "/sites", {"id": site, "time_zone": "Europe/London"}), 201)
        for role in set(Role) - {Role.ADMIN}:
            self.tokens[role] = self.grant(role, "north" if role in AT_A_SITE else None)["token"]
        self.tokens["south"] = self.grant("site", "south")["token"]
        if activate:
            expect(self.post("statistician", "/activate"), 200)

    def headers(self, role):
        return {"Authorization": f"Bearer {self.tokens[role]}", "Content-Type": "application/json"}

    def post(self, role, path, body=None):
        return self.http.post(self.path + path, json=body or {}, headers=self.headers(role))

    def get(self, role, path="", **query):
        return self.http.get(self.path + path, params=query, headers=self.headers(role))

    def read(self, path="", **query):
        return expect(self.get("statistician", path, **query), 200)

    def listed(self, path):
        """The items of every page."""
        items, query = [], {}
        while True:
            page = self.read(path, limit=1000, **query)
            items, query = items + page["items"], {"after": page["next"]}
            if page["next"] is None:
                return items

    def grant(self, role, site=None):
        return expect(self.post("admin", "/tokens", {"name": f"A {role}", "role": role, "site": site}), 201)

    def supply(self, each, site=None, arms=ARMS, expires_on="2099-12-31"):
        """List a lot with so many kits of each arm. Gives their codes."""
        lot = {"lot": f"L{len(self.kits)}", "expires_on": expires_on, "counts": dict.fromkeys(arms, each), "site": site}
        new = {kit["code"]: kit["arm"] for kit in expect(self.post("statistician", "/kits", lot), 201)["kits"]}
        self.kits |= new
        return list(new)

    def randomize(self, participant, severity="moderate", role="site", **more):
        body = {"participant": participant, "factors": {"severity": severity}}
        body |= dict.fromkeys(["eligible", "consent", "no_envelope"], True)
        return self.post(role, "/allocations", body | more)

    def enrol(self, count, severity="moderate", role="site", **more):
        new = [f"P{len(self.arms) + each}" for each in range(count)]
        for participant in new:
            answer = expect(self.randomize(participant, severity, role, **more), 201)
            self.arms[participant] = self.kits[answer["kit"]] if "kit" in answer else answer["arm"]
        return new

    def report(self, *rows):
        return expect(self.post("edc", "/outcomes", {"outcomes": [{"endpoint": "death"} | row for row in rows]}), 200)

    def play(self, count, rates=RATES, severity="moderate"):
        """Randomize participants and report their outcomes, with each arm's rate met as nearly as it can be."""
        rows, seen = [], dict.fromkeys(rates, 0)
        for participant in self.enrol(count, severity):
            arm = self.arms[participant]
            seen[arm] += 1
            value = int(seen[arm] * rates[arm]) - int((seen[arm] - 1) * rates[arm])
            rows.append({"participant": participant, "value": value})
        assert self.report(*rows)["accepted"] == count

    def request(self, **body):
        return expect(self.post("statistician", "/analyses", body), 202)["id"]

    def analyses(self):
        return self.read("/analyses")["items"]

    def table(self):
        return {row["arm"]: row["probability"] for row in self.read("/probabilities")["allocation"]}
