"""Every route of the app, pages included, found by itself.

A new route must
1. take its `Call` from `allow(permission)`, `logged_in()` or `public(why)` (app/api/calls.py);
2. if a blinded role may call it, succeed once in the tour (tests/api/tour.py). A GET is called by itself, with the
   values in PARAMETERS, or "1". Any other method needs a line in the tour. The pages have their own, tests/web/tour.py.
"""

import re
from typing import NamedTuple

from fastapi.routing import iter_route_contexts

from app.api.calls import Guard, Public
from app.conduct.roles import HOLDERS, UNBLINDED, Role

BLINDED = set(Role) - UNBLINDED
PARAMETERS = {"trial": "t1", "participant": "P0", "site": "north", "email": "nobody@example.org", "limit": "1000"}
UNGUARDED = {"GET /health", "GET /openapi.json"}


class Route(NamedTuple):
    method: str
    path: str
    rule: Guard | Public | None
    asked: list[str]  # The query's required parameters, and `limit`.

    @property
    def name(self):
        return f"{self.method} {re.sub(r'^/api/v1(/trials/{trial})?', '', self.path)}".strip()

    @property
    def is_page(self):
        return not (self.path.startswith(("/api/", "/metrics")) or self.name in UNGUARDED)

    @property
    def roles(self):
        """Those admitted. For a route that is public, or for whoever is logged in, that is all of them."""
        permission = getattr(self.rule, "permission", None)
        return set(HOLDERS[permission] if permission else Role)

    def matches(self, request):
        return request.method == self.method and re.fullmatch(re.sub(r"\{.+?\}", "[^/]+", self.path), request.url.path)

    def call(self, http, headers=None, **values):
        values = PARAMETERS | values
        url = re.sub(r"\{(\w+).*?\}", lambda found: values.get(found[1], "1"), self.path)
        query, body = {name: values.get(name, "1") for name in self.asked}, None if self.method == "GET" else {}
        return http.request(self.method, url, params=query, json=body, headers=headers, follow_redirects=False)


def routes(http):
    found = []
    for route in iter_route_contexts(http.app.routes):
        needs = list(_needs(route.dependant)) if getattr(route, "dependant", None) else []
        rule = next((each.call for each in needs if isinstance(each.call, Guard | Public)), None)
        query = [field for each in needs for field in each.query_params]
        asked = [field.alias for field in query if field.field_info.is_required() or field.alias == "limit"]
        found += [Route(method, route.path, rule, asked) for method in sorted((route.methods or {"GET"}) - {"HEAD"})]
    return found


def undeclared(http):
    return [each.name for each in routes(http) if each.rule is None and each.name not in UNGUARDED]


def _needs(dependant):
    yield dependant
    for each in dependant.dependencies:
        yield from _needs(each)
