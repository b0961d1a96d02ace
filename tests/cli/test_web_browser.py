"""The page in real Chromium, against the real command, played by clicking."""

import os
import random
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from support.web_tools import corridor, serving
from tapisserie_env.records import load_record, replay

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")
OFFLINE_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
PATIENCE_MS = 120_000  # the first game may have to compile the kernel
MARKUP = "<img src=x onerror=alert(1)>"
PHONE = {"width": 360, "height": 740}

pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="no chromium on PATH or in $CHROMIUM"
)


@pytest.fixture(scope="module")
def browser():
    assert CHROMIUM, "CI must install Chromium"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE_FLAGS)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("web")


@pytest.fixture(scope="module")
def address(folder):
    (folder / "board.txt").write_text(corridor(60))
    flags = ["--seed", "1", "--hint", "expert", "--board", folder / "board.txt"]
    with serving(folder / "saves", *flags) as address:
        yield address


@pytest.fixture
def page(browser, address):
    """The set-up screen. The test fails on any console error, or any request to another site."""
    page, faults = browser.new_page(locale="en-GB"), []
    page.set_default_timeout(PATIENCE_MS)
    expect.set_options(timeout=PATIENCE_MS)
    page.add_init_script("localStorage.speed ??= 'instant'")
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda sent: sent.url.startswith(address) or faults.append(sent.url))
    page.goto(address)
    page.faults = faults
    yield page
    page.close()
    assert faults == []


def start(page, *players, own_board=False):
    for seat, (player, _, name) in enumerate(word.partition(":") for word in players):
        if seat >= 2:
            page.click("#add-player")
        page.select_option(f"#player-{seat}", player)
        if name:
            page.fill(f"#name-{seat}", name)
    page.click("summary")
    page.get_by_label("Use my own board").set_checked(own_board)
    page.click(".start")
    page.wait_for_selector(".game")


def wait_for_my_turn(page):
    """Read any anecdote on the way. Returns the game's element, and the stories read."""
    stories = []
    mine = ".game:not(.busy):has(.hint), .game:not(.busy)[data-phase=over]"
    while True:
        page.wait_for_selector(f"dialog, {mine}")
        if not page.locator("dialog").count():
            return page.locator(".game"), stories
        stories.append(page.inner_text("dialog .anecdote"))
        page.click("dialog button")
        page.wait_for_selector("dialog", state="detached")


def api(page, part=""):
    address, _, game = page.url.partition("#")
    return f"{address}api/games/{game}{part}"


def click_the_best_move(page):
    state = page.request.get(api(page)).json()
    best = page.request.post(api(page, "/hint"), data={"moves": state["moves"]}).json()["odds"][0]
    click_choice(page, state["choices"], best["action"])


def click_choice(page, choices, action):
    (choice,) = (choice for choice in choices if choice["action"] == action)
    if "square" in choice:
        page.click(f".reachable[data-square='{choice['square']}']")
        return
    if choice["card"] is not None:
        page.click(f"[data-card='{choice['card']}']")
        if sum(other["card"] == choice["card"] for other in choices) == 1:
            return
    page.click(f".pick[data-action='{action}']")


def play_elsewhere(page, state, choice):
    """Play as another tab would, and hand the screen over if need be."""
    body = {"moves": state["moves"], "action": choice["action"]}
    state = page.request.post(api(page, "/move"), data=body).json()
    if state["next_person"] is None:
        return state
    return page.request.post(api(page, "/reveal"), data={"moves": state["moves"]}).json()


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_whole_short_game_with_a_reload(page, folder):
    expect(page.locator("#length-short")).to_be_checked()
    expect(page.locator("#player-1")).to_have_value("hard")
    start(page, f"human:{MARKUP}", "easy")
    phases, stories = [], []
    while True:
        game, read = wait_for_my_turn(page)
        stories += read
        phases.append(game.get_attribute("data-phase"))
        if phases[-1] == "over":
            break
        if len(phases) == 8:
            before = game.inner_text()
            page.reload()
            assert wait_for_my_turn(page)[0].inner_text() == before
        click_the_best_move(page)
    assert len(phases) > 8
    assert {"move", "ask"} <= set(phases)
    assert MARKUP in page.inner_text(".players")
    assert page.locator("img").count() == 0
    (save,) = (s for s in (folder / "saves").iterdir() if s.name in page.inner_text(".prompt"))
    record = load_record(save)
    *_, env = replay(record)
    end = env.view(None)
    assert page.inner_text(".prompt h2") == f"{record.seats[end.winner].name} wins the game!"
    laid = [episode for episodes in end.laid for episode in episodes]
    assert len(stories) == len(laid) == page.locator(".tapestry .laid").count()
    assert all(record.options.deck.anecdote(e) in "".join(stories) for e in laid)


def test_every_kind_of_decision_can_be_clicked(page, folder):
    page.check("#length-whole")
    start(page, "human", "human", "human")
    save = max((folder / "saves").iterdir(), key=lambda path: path.stat().st_mtime_ns)
    untried, chance = {"ask", "lion", "crow", "dog", "send_who", "send_where"}, random.Random(0)
    state = page.request.post(api(page, "/reveal"), data={"moves": 0}).json()
    while untried:
        choice = chance.choice(
            [c for c in state["choices"] if c.get("tone") != "none"] or state["choices"]
        )
        if state["phase"] not in untried:
            state = play_elsewhere(page, state, choice)
            continue
        untried.remove(state["phase"])
        page.reload()
        click_choice(page, state["choices"], choice["action"])
        page.wait_for_selector(f".game:not(.busy)[data-moves='{state['moves'] + 1}']")
        assert load_record(save).actions[-1] == choice["action"]
        if page.request.get(api(page)).json()["next_person"] is not None:
            page.wait_for_selector(".game:not(.busy) :is(.hide, .reveal)")
            if page.locator(".hide").count():
                page.click(".hide")
            page.wait_for_selector(".game:not(.busy) .reveal")
            assert page.locator(".card").count() == 0
            page.click(".reveal")
            page.wait_for_selector(".hint")
        state = page.request.get(api(page)).json()


def test_a_page_left_behind_catches_up_instead_of_moving(page):
    start(page, "human", "human")
    page.click(".reveal")
    page.wait_for_selector(".hint")
    state = page.request.get(api(page)).json()
    play_elsewhere(page, state, state["choices"][0])
    click_choice(page, state["choices"], state["choices"][-1]["action"])
    page.wait_for_selector(".game:not(.busy)[data-moves='1']")
    assert page.request.get(api(page)).json()["moves"] == 1
    assert "409" in page.faults.pop()


def test_two_people_share_a_phone_by_keyboard_in_french(page):
    page.set_viewport_size(PHONE)
    page.emulate_media(reduced_motion="reduce")
    page.wait_for_selector(".start")
    assert fits_the_screen(page)
    start(page, "human:Ada", "human:Bo")
    page.click("#language")
    expect(page.locator(".prompt h2")).to_contain_text("l'écran à Ada")
    assert page.locator(".card").count() == 0
    page.press(".reveal", "Enter")
    expect(page.locator(".prompt h2")).to_be_focused()
    assert page.locator(".card").count() > 0
    assert fits_the_screen(page)
    page.press("[data-square='40']", "ArrowUp")
    expect(page.locator("[data-square='31']")).to_be_focused()
    assert page.inner_text(".caption").startswith("Zoom")
    page.press(".hint", "Enter")
    expect(page.locator(".odds h3")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".game")).to_have_attribute("data-moves", "1")


def test_watching_policies_on_a_board_of_ones_own(page):
    page.evaluate("localStorage.speed = 'slow'")
    page.reload()
    start(page, "medium", "easy", own_board=True)
    assert page.locator(".square").count() == 60
    assert fits_the_screen(page)
    page.click(".pause")
    page.select_option("#speed", "fast")
    page.wait_for_selector(".game:not(.busy)")
    moves = int(page.get_attribute(".game", "data-moves"))
    page.click(".step")
    expect(page.locator(".game")).to_have_attribute("data-moves", str(moves + 1))
    assert "%" in page.inner_text(".odds")
    page.click("#show-notebook")
    expect(page.locator(".notebook table").first).to_be_visible()
