"""What a player must be able to see. In each browser, at each size."""

import itertools
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from support.browser_tools import (
    CALM,
    READY,
    click,
    click_in_place,
    is_phone,
    moves_shown,
    new_page,
    open_game,
    play,
    tap,
    use_tool,
)
from support.hosted_games import (
    hosted_game,
    in_phase,
    is_over,
    may,
    play_until,
    square_for,
    wanderer,
)
from tapisserie_cli.hosting.game import HostedGame
from tapisserie_env.kernel.outcomes import Outcome
from tapisserie_env.layout import PHASES

ON_EVERY_SIZE = True
OUT_OF_SIGHT = """(selectors) => selectors.filter((selector) => {
    const node = document.querySelector(selector);
    const { top, left, bottom, right, height } = node.getBoundingClientRect();
    const holder = node.parentNode.closest(".choices, .panel, .scroller") ?? node;
    const panel = holder.getBoundingClientRect();
    const isInside = top >= 0 && left >= 0 && right <= innerWidth + 1;
    return !(height && isInside && bottom <= Math.min(innerHeight, panel.bottom) + 1);
})"""
BROKEN_WORDS = """() => {
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    const [range, broken] = [document.createRange(), []];
    for (let text; (text = texts.nextNode()); ) {
        if (text.parentNode.closest(".spoken, .log")) continue;
        for (const { 0: word, index } of text.data.matchAll(/[\\p{L}']+(-tu|-t-il)?/gu)) {
            range.setStart(text, index);
            range.setEnd(text, index + word.length);
            const lines = [...range.getClientRects()].filter((box) => box.width > 1);
            if (new Set(lines.map((box) => Math.round(box.top))).size > 1) broken.push(word);
        }
    }
    return broken;
}"""
HAS_VISIBLE_FOCUS = """() => {
    const node = document.activeElement;
    const { outlineStyle, outlineWidth } = getComputedStyle(node);
    const { top, bottom, height } = node.getBoundingClientRect();
    const isOutlined = outlineStyle === "solid" && parseFloat(outlineWidth) >= 2;
    return node !== document.body && isOutlined && height > 8 && top >= 0 && bottom <= innerHeight;
}"""
OVERFLOWING = """(selector) => [...document.querySelectorAll(selector)]
    .filter((node) => node.scrollHeight > node.clientHeight || node.scrollWidth > node.clientWidth)
    .map((node) => node.className || node.textContent)"""
BOXES = "(nodes) => nodes.map((node) => node.getBoundingClientRect().toJSON())"
UNSCROLLED = "html, .game, .scroller, .prompt, .tapestry, .bar button, .tabs button"
LEAST_ROOM = 140  # pixels, for three rows of choices
ESSENTIALS = [".board", ".prompt h2", ".hand .strip", ".hint"]


@pytest.fixture(scope="module")
def decisions(saves):
    """A French game of three, in its thick, saved at each kind of decision."""
    hosted = hosted_game(saves, "human:Joséphine", "random", "random", language="fr")
    choose = wanderer()
    play_until(hosted, lambda hosted: hosted.moves > 150, choose)
    return [
        HostedGame.resume(
            shutil.copy(
                play_until(hosted, in_phase(phase), choose).path, saves / f"game-{phase}.json"
            )
        )
        for phase in PHASES
        if phase != "over"
    ]


def test_board_question_and_hand_are_in_sight_at_each_kind_of_decision(page, decisions):
    for hosted in decisions:
        open_game(page, hosted)
        first_choice = ".choices :is(button, .note)"
        assert page.evaluate(OUT_OF_SIGHT, [*ESSENTIALS, first_choice]) == [], hosted.path
        assert page.evaluate(BROKEN_WORDS) == [], hosted.path
        assert page.evaluate(OVERFLOWING, UNSCROLLED) == [], hosted.path
        if is_phone(page):
            assert page.locator(".decision").bounding_box()["height"] >= LEAST_ROOM, hosted.path
        click_in_place(page, ".hint")
        page.wait_for_selector(".odds")
        assert page.evaluate(OUT_OF_SIGHT, [*ESSENTIALS, ".odds button"]) == [], hosted.path
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("size", [(360, 640), (640, 360), (820, 1180)], ids=str)
def test_the_whole_board_shows_and_only_lists_scroll(size, browsers, address, decisions):
    with new_page(browsers("chromium"), address) as page:
        page.set_viewport_size({"width": size[0], "height": size[1]})
        open_game(page, decisions[PHASES.index("move")])
        assert page.evaluate(OUT_OF_SIGHT, [*ESSENTIALS, ".choices button"]) == []
        assert page.evaluate(OVERFLOWING, UNSCROLLED) == []
        for tab, panel in (("scores", "players"), ("log", "log"), ("notebook", "notebook")):
            click(page, f"#show-{tab}")
            expect(page.locator(f".{panel}")).to_be_in_viewport(ratio=0.5)
        click(page, "#show-notebook")
        expect(page.locator(".prompt h2")).to_be_visible()


@pytest.mark.also_on("chromium", "laptop")
def test_at_six_players_the_notebook_shows_cards_and_that_it_goes_on(page, saves):
    open_game(page, hosted_game(saves, "human", *["easy"] * 5))
    page.click("#show-notebook")
    expect(page.locator(".notebook tbody").first).to_be_in_viewport(ratio=0.99)
    counts = page.locator(".notebook tfoot").first.locator("td:not(:empty)")
    assert counts.all_inner_texts() == [*"00000", *"55555"]  # one number to a cell
    assert page.evaluate(OVERFLOWING, ".notebook :is(td, th)") == []
    page.wait_for_selector(".has-more > .notebook")
    page.eval_on_selector(".notebook", "(list) => list.scrollTo(0, list.scrollHeight)")
    page.wait_for_selector(".has-less:not(.has-more) > .notebook")


def test_each_hint_is_lettered_on_the_board_and_can_be_closed(page, decisions):
    open_game(page, decisions[PHASES.index("send_where")])
    held = []
    page.route("**/hint?*", lambda route: held.append(route))
    with page.expect_request("**/hint?*"):
        click(page, ".hint")
    expect(page.locator(".hint")).to_have_text("Un instant")
    held[0].continue_()
    page.wait_for_selector(".odds")
    rows = page.locator(".odds .words > span").all_inner_texts()
    assert sorted(row[0] for row in rows) == sorted(page.locator(".mark .letter").all_inner_texts())
    assert len(rows) == 3
    assert all("colonne" in row for row in rows)
    click(page, ".hint")
    expect(page.locator(".odds, .percentage")).to_have_count(0)


def test_six_pawns_on_a_square_and_labels_past_z_are_legible(page, saves):
    def has_many_choices(hosted):
        return hosted.view().phase == "move" and len(hosted.view().legal) > 27

    open_game(page, hosted_game(saves, "human", *["easy"] * 5))
    pawns = page.eval_on_selector_all(".pawn svg", BOXES)
    assert len(pawns) == 6
    for one, other in itertools.combinations(pawns, 2):
        assert one["width"] > 0.49 * page.locator(".square").first.bounding_box()["width"]
        assert max(abs(one[axis] - other[axis]) for axis in "xy") > 0.95 * one["width"]
    open_game(page, hosted_game(saves, "human", "easy", until=has_many_choices, exact_roll=False))
    labels = page.locator(".letter", has_text="AB")
    assert labels.count() == 2  # on the board, and in the list
    assert labels.evaluate_all("(all) => all.every((n) => n.scrollWidth <= n.clientWidth)")
    assert page.evaluate(BROKEN_WORDS) == []
    assert page.evaluate(OUT_OF_SIGHT, ESSENTIALS) == []


def test_by_keyboard_alone_the_focus_shows_and_the_page_stays_put(page, saves):
    open_game(page, hosted_game(saves, "human", "easy", until=in_phase("ask")))
    page.focus(".prompt h2")
    for _ in range(6):
        moves = moves_shown(page)
        while not page.evaluate("document.activeElement.matches('.choices button')"):
            page.keyboard.press("Tab")
            assert page.evaluate(HAS_VISIBLE_FOCUS)
        page.keyboard.press("Enter")
        if is_phone(page):
            expect(page.locator(".confirm")).to_be_focused()
            page.keyboard.press("Enter")
        page.wait_for_selector(f"{READY}:not([data-moves='{moves}']) .choices button")
        assert page.evaluate(HAS_VISIBLE_FOCUS)
        assert page.evaluate(OUT_OF_SIGHT, ESSENTIALS) == []


def test_how_to_win_is_told_at_the_start_as_it_nears_and_at_the_end(page, saves):
    def can_win(hosted):
        return may(Outcome.LAY)(hosted) and hosted.view().laid[0]

    open_game(page, hosted_game(saves, "human:Ada", "easy", episodes=4))
    assert page.inner_text(".standing") == "The first to lay 2 episodes wins."
    assert page.evaluate(OUT_OF_SIGHT, [".standing"]) == []
    hosted = hosted_game(saves, "human:Ada", "random", episodes=4, until=can_win)
    open_game(page, hosted)
    assert page.inner_text(".standing") == "One episode from winning: Ada."
    play(page, f"[data-square='{square_for(hosted, Outcome.LAY)}']")
    click(page, "dialog button")
    expect(page.locator(".standing")).to_contain_text("Ada was the first to lay 2 episodes")
    lost = play_until(hosted_game(saves, "human", "hard", episodes=4), is_over, wanderer())
    open_game(page, lost)
    assert page.inner_text(".prompt h2") == "Vital (champion) wins the game!"


def test_play_is_in_sight_a_name_fits_its_field_and_no_button_covers_a_dialog(page, decisions):
    page.goto(page.address)
    expect(page.locator(".start")).to_be_in_viewport(ratio=1)
    click(page, "#add-player")
    page.fill("#name-0", "Marie-Antoinette")
    assert page.evaluate(OVERFLOWING, "#name-0") == []
    expect(page.locator(".start")).to_be_in_viewport(ratio=1)
    open_game(page, decisions[PHASES.index("move")])
    use_tool(page, ".rules")
    page.wait_for_selector("dialog .legend")
    rules = "dialog:has(.legend)"
    text, button = page.eval_on_selector_all(f"{rules} :is(.scrolling, button)", BOXES)
    assert text["bottom"] <= button["top"] < button["bottom"] <= page.viewport_size["height"]


def test_a_review_opens_in_sight_and_tells_only_the_move_that_the_board_shows(page, saves):
    open_game(
        page, play_until(hosted_game(saves, "human", "hard", episodes=2), is_over, wanderer())
    )
    click(page, ".review")
    page.wait_for_selector(f"{READY} .mistake")
    for mistake in page.locator(".mistake").all():
        mistake.click()
        (told,) = page.locator(".finding").all_inner_texts()
        assert told.startswith(f"Move {moves_shown(page) + 1} cut")
        assert page.evaluate(OUT_OF_SIGHT, [".board", ".mistake", ".finding", ".verdict"]) == []
        page.eval_on_selector(".choices", "(list) => list.scrollTo(0, list.scrollHeight)")


def test_axe_finds_nothing_serious_on_any_screen(page, saves, decisions):
    def check(shown):
        page.wait_for_selector(f"{CALM} {shown}")
        found = Axe().run(page).response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == [], shown

    page.goto(page.address)
    click(page, "form summary")
    check(".saved")
    open_game(page, hosted_game(saves, "human", "human:Bo"))
    check(".reveal")
    open_game(page, decisions[PHASES.index("ask")])
    check(".wanted")
    click(page, "#show-notebook")
    check(".notebook")
    open_game(page, decisions[PHASES.index("move")])
    click(page, ".hint")
    check(".odds")
    tap(page, ".odds button")
    check(".confirm")
    click(page, ".bar .close")
    use_tool(page, ".rules")
    check("dialog")
    open_game(
        page, play_until(hosted_game(saves, "human", "hard", episodes=2), is_over, wanderer())
    )
    click(page, ".review")
    check(".graph")
