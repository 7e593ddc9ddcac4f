"""Somebody at the pages, without a browser: cookies, and forms sent with their hidden fields."""

import re
from html import unescape
from http.cookies import SimpleCookie

from app.web import cookies


def text_of(response):
    return " ".join(unescape(re.sub(r"<svg.*?</svg>|<[^>]*>", " ", response.text, flags=re.DOTALL)).split())


def faults_of(response):
    summary = re.search(r'<div class="faults".*?</div>', response.text, re.DOTALL)
    return [
        unescape(re.sub("<[^>]*>", "", each)) for each in re.findall("<li>(.*?)</li>", summary[0] if summary else "")
    ]


class Reader:
    def __init__(self, http, secret=None, trial="t1"):
        self.http, self.trial, self.page = http, trial, None
        self.cookies = {cookies.SESSION: secret} if secret else {}

    def request(self, method, path, headers=None, **options):
        path = path if path.startswith("/") else f"/trials/{self.trial}/{path}".rstrip("/")
        sent = {"Cookie": "; ".join(f"{name}={value}" for name, value in self.cookies.items())} | (headers or {})
        response = self.http.request(method, path, headers=sent, follow_redirects=False, **options)
        for header in response.headers.get_list("set-cookie"):
            self.cookies |= {name: each.value for name, each in SimpleCookie(header).items()}
        if response.status_code == 303:
            return self.request("GET", response.headers["location"])
        self.page = response
        return response

    @property
    def path(self):
        return self.page.url.raw_path.decode()

    @property
    def hidden(self):
        found = re.findall(r'<input type="hidden" name="([^"]*)"(?: value="([^"]*)")?', self.page.text)
        return {name: unescape(value) for name, value in found}

    def open(self, path="", status=200):
        response = self.request("GET", path)
        assert response.status_code == status, text_of(response)
        return text_of(response)

    def send(self, values=None, *, to=None, status=200, **options):
        """The form of the page that is open."""
        response = self.request("POST", to or self.path, data=self.hidden | (values or {}), **options)
        assert response.status_code == status, faults_of(response) or text_of(response)
        return faults_of(response) if status == 422 else text_of(response)

    def fill(self, path, values=None, **options):
        self.open(path)
        return self.send(values, **options)

    def answer(self, participant, **more):
        """Up to the page that checks the answers."""
        self.fill("randomize", {"participant": participant, "factors.severity": "severe"} | more)
        return self.send({"eligible": "yes", "consent": "yes"})

    def randomize(self, participant, **more):
        self.answer(participant, **more)
        return self.send()
