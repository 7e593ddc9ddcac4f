"""The REST API, as the commands that work through it see it."""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from app.errors import InputError, Problem


class RefusedError(InputError):
    def __init__(self, response: httpx.Response) -> None:
        self.status, self.url = response.status_code, response.url
        is_problem = response.headers.get("content-type") == "application/problem+json"
        problem: Any = response.json() if is_problem else {"detail": f"{response.url} answered {self.status}"}
        named = [Problem(each["detail"], each["field"]) for each in problem.get("errors", ()) if each["field"]]
        super().__init__(*named or [problem["detail"]])


class Client:
    """The holder of one token, in one trial."""

    def __init__(self, http: httpx.Client, trial: str, token: str) -> None:
        self.http, self.trial, self.token = http, trial, token

    def get(self, path: str, **query: Any) -> Any:
        return self.send("GET", path, params=query).json()

    def post(self, path: str, **body: Any) -> Any:
        return self.submit(path, body)

    def submit(self, path: str, document: object) -> Any:
        return self.send("POST", path, json=document).json()

    def send(self, method: str, path: str, **options: Any) -> httpx.Response:
        """A path that begins with / is not within the trial."""
        url = f"/api/v1{path}" if path.startswith("/") else f"/api/v1/trials/{self.trial}/{path}".rstrip("/")
        try:
            response = self.http.request(method, url, headers={"Authorization": f"Bearer {self.token}"}, **options)
        except httpx.HTTPError as error:
            raise InputError(f"{self.http.base_url} cannot be reached: {error}") from None
        if not response.is_success:
            raise RefusedError(response)
        return response


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trial", metavar="TRIAL", help="the trial's id; the token is taken from EQUIPOISE_TOKEN")
    default = os.environ.get("EQUIPOISE_URL") or "http://127.0.0.1:8000"
    parser.add_argument("--url", default=default, help="of the service (default: EQUIPOISE_URL, or this machine)")


@contextmanager
def connected(arguments: argparse.Namespace) -> Iterator[Client]:
    """The token is no argument, since other users of a machine can read those."""
    token = os.environ.get("EQUIPOISE_TOKEN", "").strip()
    if not (token and token.isascii() and token.isprintable()):
        raise InputError("set EQUIPOISE_TOKEN to your token for the trial")
    try:
        http = httpx.Client(base_url=arguments.url, timeout=300, trust_env=arguments.url.startswith("https:"))
    except httpx.InvalidURL as error:
        raise InputError(Problem(str(error), "--url")) from None
    with http:
        api = Client(http, arguments.trial, token)
        try:
            api.get("")  # Asked first, so that a wrong address, trial or token is not blamed on a file.
        except RefusedError as error:
            raise InputError(f"{error.url}: {error}") from None
        yield api
