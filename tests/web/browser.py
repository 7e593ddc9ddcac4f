"""Headless Chromium, in front of the app on a socket."""

import re
import shutil
import socket
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.api.people import PASSWORD

PHONE, DESK = {"width": 360, "height": 740}, {"width": 1366, "height": 900}
PATIENCE = 90_000
AXE = Axe()


@contextmanager
def chromium():
    program = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


@contextmanager
def serving(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, lifespan="off", ws="none"))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


class Window:
    """It notes each console error, and each request that leaves the server."""

    def __init__(self, browser, url, size):
        self.context, self.errors, self.audited = browser.new_context(base_url=url, viewport=size), [], set()
        self.context.set_default_timeout(PATIENCE)
        self.page = self.context.new_page()
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("request", lambda each: each.url.startswith((url, "data:")) or self.errors.append(each.url))

    def sees(self, heading, *texts):
        """The page has this heading and these texts, fits the window's width, and has no serious finding by axe."""
        expect(self.page.locator("h1")).to_contain_text(heading)
        for text in texts:
            expect(self.page.locator("main")).to_contain_text(text)
        self.page.wait_for_load_state()
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), heading
        if (title := self.page.title()) not in self.audited:
            self.audited.add(title)
            assert self.serious() == []

    def serious(self):
        found = AXE.run(self.page).response["violations"]
        return [(each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")]

    def refused(self, *faults):
        """Chromium logs the status of a form that is refused."""
        expect(self.page.locator(".faults li")).to_have_text(list(faults))
        expect(self.page.locator(".faults")).to_be_focused()
        assert "status of 422" in self.errors.pop()

    def click(self, name):
        target = self.page.get_by_role("link", name=name).or_(self.page.get_by_role("button", name=name))
        with self.page.expect_navigation():
            target.first.click()

    def fill(self, **labelled):
        for label, text in labelled.items():
            self.page.get_by_label(re.compile(f"^{label.replace('_', ' ')}")).fill(text)

    def log_in(self, person):
        self.page.goto("/")
        self.fill(E=person.email, Password=PASSWORD, Code=person.code())
        self.click("Log in")
        if self.page.get_by_role("button", name="Open t1").count():
            self.click("Open t1")

    def tab_to(self, name):
        """By keyboard, to the control whose label or text begins so."""
        named = "(document.activeElement.labels?.[0] ?? document.activeElement).textContent.trim()"
        for _ in range(60):
            self.page.keyboard.press("Tab")
            if self.page.evaluate(f"document.activeElement !== document.body ? {named} : ''").startswith(name):
                return
        raise AssertionError(f"The keyboard does not reach {name!r}.")

    def type(self, name, text):
        self.tab_to(name)
        self.page.keyboard.type(text)

    def enter(self, name):
        self.tab_to(name)
        with self.page.expect_navigation():
            self.page.keyboard.press("Enter")
