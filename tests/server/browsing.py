"""Chromium, as a phone or a desktop."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
DEVICES = {"phone": (390, 844, "dark"), "desktop": (1280, 800, "light")}
PATIENCE_MS = 30_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@contextmanager
def new_page(browser, device):
    """A page with cookies of its own, which must raise no error and ask no other host."""
    width, height, scheme = DEVICES[device]
    with browser.new_page(viewport={"width": width, "height": height}, color_scheme=scheme) as page:
        errors, hosts = [], set()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", errors.append)
        page.on("request", lambda one: hosts.add(one.url.removeprefix("blob:").split("/")[2].partition(":")[0]))
        yield page
        assert errors == [] and hosts == {"127.0.0.1"}


@pytest.fixture(params=DEVICES)
def page(browser, request):
    with new_page(browser, request.param) as page:
        yield page


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()
    assert fits(page)


def go(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    assert fits(page)


def upload(page, button, path):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files(path)
