"""No hand shows, and no move is played, by a slip. In each browser, at each size."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from support.browser_tools import (
    READY,
    click,
    is_phone,
    moves_saved,
    moves_shown,
    open_game,
    play,
    refused,
    reveal,
    settle,
    shows_a_hand,
    square,
)
from support.hosted_games import hosted_game, may, square_for
from support.web_tools import serving
from tapisserie_cli.web.lobby import game_id
from tapisserie_env.kernel.outcomes import Outcome

COUPLE = ("human:Ada", "human:Bo")
# The worst second click: it lands on the new control the moment that it appears.
CLICK_ON_SIGHT = """(selector) => new MutationObserver((_, observer) => {
    const control = document.querySelector(selector);
    if (!control) return;
    observer.disconnect();
    control.click();
    document.body.dataset.clicked = "";
}).observe(document.body, { childList: true, subtree: true, attributes: true })"""
WATCH_FOR = """(selector) => new MutationObserver(() => {
    window.wasSeen ||= Boolean(document.querySelector(selector));
}).observe(document.body, { childList: true, subtree: true, attributes: true })"""


def test_a_double_click_on_hide_stops_at_the_hand_over(page, saves):
    hosted = hosted_game(saves, *COUPLE, until=may(Outcome.DRAW))
    open_game(page, hosted)
    reveal(page)
    play(page, square(square_for(hosted, Outcome.DRAW)))
    settle(page, hosted.moves + 1)
    assert "draws “" in page.inner_text(".prompt")
    page.evaluate(CLICK_ON_SIGHT, ".game:not(.busy) .reveal")
    page.dblclick(".hide", delay=40)
    page.wait_for_selector("html:not(.settling) [data-clicked] .game:not(.busy)")
    expect(page.locator(".prompt h2")).to_contain_text(f"to {hosted.names[1 - hosted.viewer]}")
    assert not shows_a_hand(page)
    assert "draws “" not in page.inner_text("main")


@pytest.mark.also_on("firefox", "laptop")
def test_a_double_click_on_a_move_plays_one_move(page, saves):
    hosted = hosted_game(saves, "human", "easy", until=may(Outcome.JUMP))
    open_game(page, hosted)
    page.evaluate(CLICK_ON_SIGHT, ".game[data-phase=lion]:not(.busy) .reachable")
    lion = square(square_for(hosted, Outcome.JUMP))
    if is_phone(page):
        click(page, lion)
        settle(page)
    page.dblclick(".confirm" if is_phone(page) else lion, delay=40)
    page.wait_for_selector("html:not(.settling) [data-clicked] .game:not(.busy)")
    assert moves_shown(page) == moves_saved(hosted) == hosted.moves + 1
    assert page.locator(".confirm").count() == 0


def test_a_shared_game_always_opens_on_the_hand_over(page, saves):
    hosted = hosted_game(saves, *COUPLE, until=lambda hosted: hosted.moves > 3)

    def from_the_list():
        page.goto(page.address)
        click(page, f".saved a[href='#{game_id(hosted.path)}']")

    open_game(page, hosted)
    for come_back in (page.reload, from_the_list):
        reveal(page)
        assert shows_a_hand(page)
        come_back()
        page.wait_for_selector(f"{READY} .reveal")
        assert not shows_a_hand(page)


def test_a_click_in_a_stale_tab_says_that_it_played_nothing_and_shows_no_hand(page, saves):
    hosted = hosted_game(saves, *COUPLE, until=may(Outcome.DRAW))
    draw, route = (
        square_for(hosted, Outcome.DRAW),
        f"{page.address}api/games/{game_id(hosted.path)}",
    )
    open_game(page, hosted)
    reveal(page)
    page.request.post(f"{route}/move", data={"moves": hosted.moves, "action": draw})
    other_tab = page.request.post(f"{route}/reveal", data={"moves": hosted.moves + 1}).json()
    assert other_tab["hand"]
    play(page, square(draw))
    settle(page, hosted.moves + 1)
    assert not shows_a_hand(page)
    assert moves_saved(hosted) == hosted.moves + 1
    expect(page.locator(".notice")).to_contain_text("nothing was played")
    expect(page.locator(".notice")).to_be_in_viewport(ratio=1)
    refused(page, 409)


def test_the_person_to_act_plays_on_after_a_restart(page, tmp_path):
    hosted = hosted_game(tmp_path, *COUPLE, until=may(Outcome.DRAW))
    with serving(tmp_path) as page.address:
        open_game(page, hosted)
        reveal(page)
    with serving(tmp_path, "--port", str(urlsplit(page.address).port)):
        play(page, square(square_for(hosted, Outcome.DRAW)))
        settle(page, hosted.moves + 1)


def test_a_hand_can_be_hidden_in_its_own_turn_and_is_down_in_a_policys(page, saves):
    def can_pass_to_the_policy(hosted):
        return hosted.viewer == 1 and may(Outcome.MISS_TURN)(hosted)

    hosted = hosted_game(saves, *COUPLE, "easy", until=can_pass_to_the_policy)
    open_game(page, hosted)
    reveal(page)
    click(page, ".hide")
    assert not shows_a_hand(page)
    reveal(page)
    page.evaluate(WATCH_FOR, f"[data-moves='{hosted.moves + 2}'] .strip")
    play(page, square(square_for(hosted, Outcome.MISS_TURN)))
    page.wait_for_selector(f"{READY} .reveal")
    assert moves_shown(page) > hosted.moves + 1
    assert page.evaluate("window.wasSeen") is False


def test_no_hand_is_up_behind_an_anecdote(page, saves):
    hosted = hosted_game(saves, *COUPLE, until=may(Outcome.LAY), episodes=4)
    open_game(page, hosted)
    reveal(page)
    play(page, square(square_for(hosted, Outcome.LAY)))
    page.wait_for_selector("dialog .anecdote")
    assert not shows_a_hand(page)
