"""A finger plays nothing by accident, and one thing is open at a time. At every size."""

import random

import pytest
from playwright.sync_api import expect

from support.browser_tools import (
    CALM,
    READY,
    centre,
    click,
    is_phone,
    moves_saved,
    on_arrival,
    open_game,
    play,
    settle,
    square,
    tap,
    tap_at,
    use_tool,
)
from support.hosted_games import hosted_game, in_phase, may, play_until, square_for, wanderer
from tapisserie_cli.hosting.game import HostedGame
from tapisserie_cli.web.lobby import game_id
from tapisserie_env.kernel.outcomes import Outcome
from tapisserie_env.records import load_record
from tapisserie_env.text import words

ON_EVERY_SIZE = True
PREVIEW_IN_SIGHT = """() => {
    const node = document.querySelector("#preview");
    if (!node) return null;
    const { left, top, right, bottom } = node.getBoundingClientRect();
    const corners = [[left + 1, top + 1], [right - 1, bottom - 1]];
    if (!corners.every(([x, y]) => node.contains(document.elementFromPoint(x, y)))) return null;
    const square = document.querySelector(".square.picked")?.dataset.square;
    return { text: node.innerText.replaceAll("\u00a0", " ").toLowerCase(), square: Number(square) };
}"""
CENTRES = """(nodes) => nodes.map((node) => node.getBoundingClientRect())
    .map(({ x, y, width, height }) => [x + width / 2, y + height / 2])
    .filter(([x, y]) => x > 0 && y > 0 && x < innerWidth && y < innerHeight)"""
OPEN = ".phone .page:visible, .odds, .graph, dialog[open]"
MY_TURN = f"{CALM} dialog[open], {READY}:has(.reachable, .choices button, .page:not([hidden]) h2)"


def test_the_arrows_of_a_long_list_scroll_it_and_pick_nothing(page, saves):
    def has_many_choices(hosted):
        return hosted.view().phase == "move" and len(hosted.view().legal) > 27

    hosted = hosted_game(saves, "human", "easy", until=has_many_choices, exact_roll=False)
    open_game(page, hosted)
    page.wait_for_selector(".decision .has-more")
    arrow = centre(page, ".decision .down")
    tap_at(page, *arrow)
    page.wait_for_selector(".decision .has-less")
    tap_at(page, *arrow, times=12)  # well past the list's end
    expect(page.locator(".destinations li").last).to_be_in_viewport(ratio=0.9)
    assert (page.locator("#preview").count(), moves_saved(hosted)) == (0, hosted.moves)


@pytest.mark.parametrize(
    ("phase", "control"),
    [
        pytest.param("lion", ".reachable", marks=pytest.mark.slow),
        ("move", ".destinations button"),
        ("ask", ".odds button"),
    ],
)
def test_a_double_tap_only_previews_and_play_then_plays_that(phase, control, page, saves):
    hosted = play_until(hosted_game(saves, "human", "easy"), in_phase(phase), wanderer())
    open_game(page, hosted)
    if phase == "ask":
        tap(page, ".hint")
    tap(page, control, times=2)
    settle(page)
    preview = page.evaluate(PREVIEW_IN_SIGHT)
    assert moves_saved(hosted) == hosted.moves
    with page.expect_response("**/move?*"):
        tap(page, ".confirm")
    assert describes(preview, hosted, load_record(hosted.path).actions[hosted.moves])


def test_a_take_back_names_its_move_and_waits_to_be_confirmed(page, saves):
    hosted = hosted_game(saves, "human:Zoé", "easy", until=may(Outcome.MISS_TURN), language="fr")
    moves = hosted.moves
    hosted.play(square_for(hosted, Outcome.MISS_TURN))
    open_game(page, play_until(hosted, in_phase("move"), lambda hosted: hosted.view().legal[0]))
    tap(page, ".take-back", times=2)
    settle(page)
    assert "zoé va sur la case loup" in page.evaluate(PREVIEW_IN_SIGHT)["text"]
    assert load_record(hosted.path).take_backs == 0
    tap(page, ".confirm", times=2)
    settle(page, moves)
    expect(page.locator(".notice")).to_be_in_viewport(ratio=1)
    assert load_record(hosted.path).take_backs == 1


def describes(preview, hosted, action):
    view = hosted.view()
    if action < view.options.board.size:
        effect = words.square_worth(view, action)
        return preview["square"] == action and effect in preview["text"]
    return words.move_text(view, action, hosted.names).lower() in preview["text"]


def random_spot(page, chance):
    """Anywhere, but more often where something could be played."""
    aim = chance.choice([".confirm", ".confirm", ".choices button, .reachable", ".bar button", ""])
    controls = page.locator(aim if aim and page.locator(aim).count() else ".reachable, .card")
    spots, size = controls.evaluate_all(CENTRES), page.viewport_size
    top = 0 if is_phone(page) else 60  # a desk's header leads out of the game
    anywhere = chance.uniform(1, size["width"] - 1), chance.uniform(top + 1, size["height"] - 1)
    return chance.choice(spots) if aim and spots else anywhere


@pytest.mark.parametrize("gestures", [24, pytest.param(90, marks=pytest.mark.slow)])
def test_random_taps_play_nothing_whose_preview_was_not_in_sight(gestures, page, saves):
    hosted = hosted_game(saves, "human", "easy", "easy", until=in_phase("ask"))
    chance, sent, played = random.Random(gestures), [], 0
    open_game(page, hosted)
    page.on("request", lambda request: sent.append(request.url))
    for _ in range(gestures):
        before, preview = HostedGame.resume(hosted.path), page.evaluate(PREVIEW_IN_SIGHT)
        sent.clear()
        tap_at(page, *random_spot(page, chance), times=chance.choice([1, 2]))
        while page.wait_for_selector(MY_TURN) and page.locator("dialog[open]").count():
            page.keyboard.press("Escape")
            page.wait_for_selector("dialog", state="detached")
        moves, take_backs = (sum(verb in url for url in sent) for verb in ("/move?", "/take_back?"))
        assert moves + take_backs <= (preview is not None)
        if moves:
            assert describes(preview, before, load_record(hosted.path).actions[before.moves])
        assert not take_backs or "take back" in preview["text"]
        played += moves
    assert played


def test_a_forced_move_is_previewed_and_can_be_held_back(page, saves):
    hosted = hosted_game(saves, "human", "easy", until=lambda game: len(game.view().legal) == 1)
    on_arrival(page, "localStorage.forced = 'auto'; localStorage.speed = 'slow'")
    # The pause before a forced move lasts until the test ends it.
    on_arrival(
        page,
        "const wait = setTimeout;"
        "window.setTimeout = (run, ms) => (ms > 2000 ? (window.endPause = run) : wait(run, ms))",
    )
    open_game(page, hosted)
    assert describes(page.evaluate(PREVIEW_IN_SIGHT), hosted, hosted.view().legal[0])
    tap(page, ".bar .close")
    page.evaluate("endPause()")
    settle(page, hosted.moves)
    assert moves_saved(hosted) == hosted.moves


def test_one_thing_is_open_at_a_time_and_its_button_or_back_closes_it(page, saves):
    hosted = hosted_game(saves, "human", "easy", until=in_phase("move"))
    page.goto(page.address)
    click(page, f".saved a[href='#{game_id(hosted.path)}']")
    settle(page)
    address, opened = page.url, page.locator(OPEN)
    pages = [("#show-scores", ".players"), ("#show-notebook", ".notebook")] * is_phone(page)
    for control, content in [*pages, (".hint", ".odds")]:
        click(page, control)
        expect(page.locator(content)).to_be_in_viewport()
        expect(opened).to_have_count(1)
    use_tool(page, ".rules")
    page.wait_for_selector("dialog .legend")
    expect(opened).to_have_count(1)
    page.evaluate("history.back()")
    expect(opened).to_have_count(0)
    for control, _ in [*pages[:1], (".hint", ".odds")]:
        for close in (
            lambda: page.evaluate("history.back()"),
            lambda: click(page, ".page:not([hidden]) .close, .decision .close"),
        ):
            click(page, control)
            expect(opened).to_have_count(1)
            close()
            expect(opened).to_have_count(0)
    assert page.url == address
    page.evaluate("history.back()")  # with nothing open, it leaves the game
    page.wait_for_selector(".start")


def test_the_end_of_a_game_closes_what_is_open_and_a_page_closes_the_review(page, saves):
    hosted, held = hosted_game(saves, "human", "human:Bo", until=may(Outcome.DRAW)), []
    turns = hosted.view().turn + 1
    hosted = hosted_game(saves, "human", "human:Bo", until=may(Outcome.DRAW), max_turns=turns)
    open_game(page, hosted)
    click(page, ".reveal")
    page.route("**/move?*", lambda route: held.append(route))
    with page.expect_request("**/move?*"):
        play(page, f".reachable{square(square_for(hosted, Outcome.DRAW))}")
    click(page, "#show-notebook" if is_phone(page) else ".strip")
    expect(page.locator(OPEN)).to_have_count(1)
    held[0].continue_()
    expect(page.locator(".prompt h2")).to_contain_text("no winner")
    expect(page.locator(".prompt h2")).to_be_visible()
    expect(page.locator(OPEN)).to_have_count(0)
    if is_phone(page):
        for control, content in ((".review", ".graph"), ("#show-scores", ".players")):
            click(page, control)
            page.wait_for_selector(content)
            expect(page.locator(OPEN)).to_have_count(1)
        settle(page, hosted.moves + 1)
