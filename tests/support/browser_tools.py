"""Real browsers on the real command. Only the page's own site may be asked for anything."""

import contextlib
import os
import shutil

import pytest
from playwright.sync_api import expect

from tapisserie_cli.web.lobby import game_id
from tapisserie_env.records import load_record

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
SIZES = {
    "phone": {"width": 390, "height": 664},
    "laptop": {"width": 1280, "height": 800},
    "small": {"width": 360, "height": 560},
    "sideways": {"width": 640, "height": 280},
}
PATIENCE_MS = 30_000
CALM = "html:not(.settling, .glancing)"
READY = f"{CALM} .game:not(.busy)"
TAP_BY_SCRIPT = """([x, y]) => {
    const node = document.elementFromPoint(x, y);
    node.dispatchEvent(new PointerEvent("pointerdown", { pointerType: "touch", bubbles: true }));
    node.dispatchEvent(new MouseEvent("click", { detail: 1, bubbles: true, cancelable: true }));
}"""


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
    page.wait_for_selector(f"{CALM} :is({selector})")
    page.locator(selector).first.click()


def is_phone(page):
    return page.locator(".game.phone").count() > 0


def play(page, selector):
    """Click a move, and on a phone confirm it."""
    click(page, selector)
    if is_phone(page):
        click(page, ".confirm")


def take_back(page):
    click(page, ".take-back")
    click(page, ".confirm")


def use_tool(page, selector):
    """A phone keeps the rules, the settings and the like in its menu."""
    if is_phone(page):
        click(page, ".menu")
    click(page, f"{'dialog' if is_phone(page) else '#tools'} {selector}")


def centre(page, selector):
    box = page.locator(selector).first.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def click_in_place(page, selector):
    """In Firefox, Playwright's own click may scroll a control that is already in sight."""
    page.mouse.click(*centre(page, selector))


def square(number):
    return f"[data-square='{number}']"


def reveal(page):
    click(page, ".reveal")
    page.wait_for_selector(f"{READY} .hide:enabled")


def tap_at(page, x, y, times=1):
    """Playwright has no finger for a stock Firefox, so there the test sends a tap's events."""
    for _ in range(times):
        if page.context.browser.browser_type.name == "chromium":
            page.touchscreen.tap(x, y)
        else:
            page.evaluate(TAP_BY_SCRIPT, [x, y])


def tap(page, selector, times=1):
    page.wait_for_selector(f"{CALM} :is({selector})")
    page.locator(selector).first.evaluate(
        "(node) => node.scrollIntoView({ block: 'nearest', behavior: 'instant' })"
    )
    tap_at(page, *centre(page, selector), times)


def moves_saved(hosted):
    return len(load_record(hosted.path).actions)


def shows_a_hand(page):
    return page.locator(".hand :is(.strip, .card):visible").count() > 0


def moves_shown(page):
    return int(page.get_attribute(".game", "data-moves"))


def refused(page, status):
    """Forgive the console's complaint about a refusal that the test has asked for."""
    page.faults[:] = [fault for fault in page.faults if str(status) not in fault]
