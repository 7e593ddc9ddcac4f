"""The REST API, as the commands that work through it see it."""

from typing import Any

import httpx

from app.errors import InputError


class RefusedError(InputError):
    def __init__(self, response: httpx.Response) -> None:
        self.status = response.status_code
        is_problem = response.headers.get("content-type") == "application/problem+json"
        super().__init__(response.json()["detail"] if is_problem else f"{response.url} answered {self.status}")


class Client:
    """The holder of one token, in one trial."""

    def __init__(self, http: httpx.Client, trial: str, token: str) -> None:
        self.http, self.trial, self.token = http, trial, token

    def get(self, path: str, **query: Any) -> Any:
        return self.send("GET", path, params=query).json()

    def post(self, path: str, **body: Any) -> Any:
        return self.send("POST", path, json=body).json()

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
