"""Real browsers on the real command. Only the page's own site may be asked for anything."""

import contextlib
import os
import shutil

import pytest
from playwright.sync_api import expect

from tapisserie_cli.web.lobby import game_id

PROGRAMS = {
    # The shell is the same engine without the browser's own windows, and takes a third less work.
    "chromium": shutil.which(os.environ.get("CHROMIUM") or "chromium-headless-shell")
    or shutil.which("chromium"),
    "firefox": shutil.which(os.environ.get("FIREFOX") or "firefox-esr"),
}
OFFLINE_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
SIZES = {"phone": {"width": 390, "height": 664}, "laptop": {"width": 1280, "height": 800}}
PATIENCE_MS = 30_000
READY = "html:not(.settling) .game:not(.busy)"


def launched(playwright, name):
    if not PROGRAMS[name]:
        assert not os.environ.get("CI"), f"CI must install {name}"
        pytest.skip(f"{name} is not on PATH, nor in ${name.upper()}")
    # Playwright's own Firefox is patched; this channel drives a stock one.
    how = {"args": OFFLINE_FLAGS} if name == "chromium" else {"channel": "moz-firefox"}
    return playwright[name].launch(executable_path=PROGRAMS[name], **how)


@contextlib.contextmanager
def new_page(browser, address, size="laptop", **settings):
    """It fails on any error of a script or the console, and any request to another site."""
    page, faults = browser.new_page(locale="en-GB", viewport=SIZES[size], **settings), []
    page.set_default_timeout(PATIENCE_MS)
    expect.set_options(timeout=PATIENCE_MS)
    on_arrival(page, "localStorage.speed ??= 'instant'; localStorage.forced ??= 'ask'")
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda sent: sent.url.startswith(page.address) or faults.append(sent.url))
    page.address, page.faults = address, faults
    try:
        yield page
    finally:
        page.close()
    assert faults == [], faults


def on_arrival(page, script):
    """A blank page has no storage."""
    page.add_init_script(f"if (location.protocol === 'http:') {{ {script} }}")


def open_game(page, hosted):
    page.goto(f"{page.address}#{game_id(hosted.path)}")
    settle(page, hosted.moves)


def settle(page, moves=None):
    """Wait until the page takes input, after so many moves."""
    page.wait_for_selector(READY if moves is None else f"{READY}[data-moves='{moves}']")


def click(page, selector):
    """As a person does: once the control has been there long enough to be seen."""
    page.wait_for_selector(f"html:not(.settling) :is({selector})")
    page.locator(selector).first.click()


def click_in_place(page, selector):
    """In Firefox, Playwright's own click may scroll a control that is already in sight."""
    box = page.locator(selector).bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def square(number):
    return f"[data-square='{number}']"


def reveal(page):
    click(page, ".reveal")
    page.wait_for_selector(f"{READY} .hide:enabled")


def tap(page, selector):
    """Playwright has no finger for a stock Firefox, so there the test sends a tap's events."""
    if page.context.browser.browser_type.name == "chromium":
        page.tap(selector)
    else:
        page.dispatch_event(selector, "pointerdown", {"pointerType": "touch"})
        page.dispatch_event(selector, "click", {"detail": 1})


def shows_a_hand(page):
    return page.locator(".hand :is(.strip, .card):visible").count() > 0


def moves_shown(page):
    return int(page.get_attribute(".game", "data-moves"))


def refused(page, status):
    """Forgive the console's complaint about a refusal that the test has asked for."""
    page.faults[:] = [fault for fault in page.faults if str(status) not in fault]
