"""People with accounts, and a live trial that they run."""

import re
from datetime import timedelta

import pyotp
from sqlalchemy import select

from app.conduct import grants
from app.conduct.roles import AT_A_SITE, Role
from app.conduct.tables.access import notices
from tests.api.client import Trial, expect

PASSWORD = "correct horse battery"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def queued(service, **where):
    """The messages in the outbox, oldest first."""
    with service.database.read() as connection:
        sealed = connection.scalars(select(notices.c.message).filter_by(**where).order_by(notices.c.id)).all()
    return [service.key.decrypt(each).decode() for each in sealed]


class Person:
    """Invited by the administrator, and logged in. The service's clock is a `Clock`, which a code may move on."""

    def __init__(self, http, service, admin, name, **options):
        self.http, self.clock, self.name = http, service.sources.now, name.title()
        self.email, self.step = f"{name}@example.org", 0
        body = {"email": self.email, "name": self.name} | options
        invitation = expect(http.post("/api/v1/accounts", json=body, headers=bearer(admin)), 201)["invitation"]
        self.accept(invitation or re.search(r"eqi_[\w-]+", queued(service, address=self.email)[-1])[0])

    def accept(self, invitation):
        body, self.step = {"invitation": invitation}, 0
        self.totp = pyotp.parse_uri(expect(self.http.post("/api/v1/invitations/open", json=body), 200)["uri"])
        expect(self.http.post("/api/v1/invitations/accept", json=body | self.credentials()), 200)
        self.log_in()

    def code(self):
        """One that has not been used, from an authenticator up to a step off."""
        present = self.totp.timecode(self.clock.time)
        self.step = max(self.step + 1, present - 1)
        if self.step > present + 1:
            self.clock.time += timedelta(seconds=30)
        return self.totp.generate_otp(self.step)

    def credentials(self):
        return {"password": PASSWORD, "code": self.code()}

    def try_log_in(self, **changes):
        return self.http.post("/api/v1/sessions", json={"email": self.email} | self.credentials() | changes)

    def log_in(self):
        self.token = expect(self.try_log_in(), 201)["token"]

    def me(self):
        return self.http.get("/api/v1/me", headers=bearer(self.token))


class LiveTrial(Trial):
    """As `Trial`, but each role other than `edc` is a person, whose role has been approved."""

    def __init__(self, http, admin, document, service, *, name="t1", activate=True, roles=tuple(Role)):
        self.http, self.service, self.name, self.path = http, service, name, f"/api/v1/trials/{name}"
        self.tokens, self.arms, self.kits, self.people = {"admin": admin}, {}, {}, {}
        body = {"id": name, "mode": "live", "design": document}
        expect(http.post("/api/v1/trials", json=body, headers=self.headers("admin")), 201)
        for site in ("north", "south"):
            expect(self.post("admin", "/sites", {"id": site, "time_zone": "Europe/London"}), 201)
        self.tokens["edc"] = self.grant("edc")["token"]
        for role in sorted({*roles, "statistician"} - {"admin", "edc"}):
            self.hire(role, role, "north" if role in AT_A_SITE else None)
        if "site" in roles:
            self.hire("south", "site", "south")
        if activate:
            expect(self.sign("statistician", "/activate"), 200)

    def hire(self, key, role, site=None, *, approve=True):
        person = self.people[key] = Person(self.http, self.service, self.tokens["admin"], f"{key}.{self.name}")
        person.grant = self.post("admin", "/roles", {"account": person.email, "role": role, "site": site}).json()["id"]
        if approve:
            check = person.me().json()["check"]
            grants.approve_as_operator(self.service, name="Olive", trial=self.name, grant=person.grant, check=check)
        return person

    def headers(self, role):
        if role in self.people:
            self.tokens[role] = self.people[role].token
        return super().headers(role)

    def sign(self, role, path, body=None):
        return self.post(role, path, (body or {}) | {"signature": self.people[role].credentials()})

    def log_in_again(self):
        """After the clock has been moved past the sessions' end."""
        for person in self.people.values():
            person.log_in()
