"""Every panel shows the same moment of the game. In each browser, at each size."""

import random

import pytest
from playwright.sync_api import expect

from support.browser_tools import (
    CALM,
    READY,
    click,
    moves_shown,
    on_arrival,
    open_game,
    play,
    refused,
    reveal,
    settle,
    shows_a_hand,
    square,
    take_back,
)
from support.hosted_games import hosted_game, is_over, may, play_until, square_for, wanderer
from tapisserie_cli.hosting.game import HostedGame
from tapisserie_env.kernel.outcomes import Outcome
from tapisserie_env.records import RecordedGame, load_record
from tapisserie_env.text import words

PANELS = """() => {
    const all = (selector, root = document) => [...root.querySelectorAll(selector)];
    const text = (node) => node.textContent.replaceAll("\u00a0", " ");
    const texts = (selector, root) => all(selector, root).map(text);
    const under = ({ style }) => all(".square").findIndex(
        (square) => square.style.left === style.left && square.style.top === style.top);
    const titles = (node) => all(".tokens > span", node).map((token) => token.title).sort();
    return {
        pawns: all(".pawn").map(under),
        hand: texts(".hand .card:not(.missing)").sort(),
        hand_of: texts(".hand h2"),
        sizes: all(".players li").map((row) => parseInt(texts("small", row)[0])),
        tokens: all(".players li").map(titles),
        laid: texts(".tapestry .laid b"),
        notebook: Object.fromEntries(all(".notebook tbody tr").map(
            (row) => [text(row.firstChild), all("td", row).map((cell) => !cell.matches(".no"))])),
        log: all(".log li > span").map((line) => text(line.firstChild)),
        last_move: Number(texts(".log small").at(-1) ?? 0),
    };
}"""
LOG_IS_AT_ITS_END = "(log) => log.scrollHeight - log.scrollTop - log.clientHeight < 8"
CHOICES = ":is(.choices button, .anywhere .reachable)"  # the lion's and the dogs' have no list
MY_TURN_OR_A_STORY = f"html:not(.settling) dialog, {READY} {CHOICES}"


def assert_shows_one_moment(page, hosted, seat=0):
    """Each panel is held against a replay of the save, up to the move that the page says."""
    record, moves, names = load_record(hosted.path), moves_shown(page), hosted.names
    game = RecordedGame(record.options, record.seed)
    for action in record.actions[:moves]:
        game.step(action)
    view, deck = game.view(game.to_act if seat is None else seat), record.options.deck
    lacking = [c for e in view.open_episodes for c in range(5 * e, 5 * e + 5) if c not in view.hand]
    holders = [cards for other, cards in enumerate(view.may_hold) if other != view.seat]

    def tokens(seat):
        held = (deck.place(e) for e in view.open_episodes if view.places[e] == seat)
        laid = (f"Has laid {deck.place(episode)}" for episode in view.laid[seat])
        return sorted([*laid, *(f"Holds the place card of {place}" for place in held)])

    assert page.evaluate(PANELS) == {
        "pawns": list(view.positions),
        "hand": sorted(map(deck.card, view.hand)),
        "hand_of": [f"Cards · {names[view.seat]}"],
        "sizes": list(view.hand_sizes),
        "tokens": [tokens(each) for each in range(len(names))],
        "laid": [deck.place(episode) for episode in sorted(sum(view.laid, ()))],
        "notebook": {
            deck.card(card): [card in cards for cards in (*holders, view.may_be_in_pile)]
            for card in lacking
        },
        "log": [words.log_text(e, view.options, names) for e in game.env.history(seat)],
        "last_move": moves,
    }
    if view.legal and seat is not None:
        assert page.text_content(".prompt h2") == words.question_text(view, names)
    return view


def read_any_story(page):
    while page.wait_for_selector(MY_TURN_OR_A_STORY) and page.locator("dialog").count():
        click(page, "dialog button")
        page.wait_for_selector("dialog", state="detached")


def lost_game(saves):
    return play_until(hosted_game(saves, "human", "hard", episodes=2), is_over, wanderer())


def last_decisions(saves, seed, count):
    """A random game of three, taken back to so many choices before its end, or to its first."""
    hosted = hosted_game(saves, "human", "medium", "hard", seed=seed, episodes=4, episodes_to_win=2)
    play_until(hosted, is_over, wanderer(seed))
    for _ in range(count):
        if hosted.can_take_back:
            hosted.take_back()
    return hosted


@pytest.mark.parametrize(
    ("seed", "decisions"), [(0, 3), *(pytest.param(s, 25, marks=pytest.mark.slow) for s in (1, 2))]
)
def test_random_play_with_hints_take_backs_and_reviews(seed, decisions, page, saves):
    hosted, chance = last_decisions(saves, seed, decisions), random.Random(seed)
    open_game(page, hosted)
    while (view := assert_shows_one_moment(page, hosted)).phase != "over":
        if len(view.legal) > 1 and chance.random() < 0.3:
            click(page, ".hint")
            page.wait_for_selector(f"{READY} .odds")
            assert_shows_one_moment(page, hosted)
        if chance.random() < 0.2 and page.is_enabled(".take-back"):
            take_back(page)
        else:
            settle(page)
            chance.choice(page.locator(CHOICES).all()).click()
            if page.locator(".confirm").count():
                click(page, ".confirm")
        read_any_story(page)
    click(page, ".review")
    page.wait_for_selector(f"{READY} .mistake")
    for mistake in page.locator(".mistake").all():
        mistake.click()
        assert f"Move {moves_shown(page) + 1} cut" in page.inner_text(".finding")
        expect(page.locator(".finding")).to_be_in_viewport(ratio=0.99)
        assert assert_shows_one_moment(page, hosted).phase != "over"
    click(page, ".review")
    assert assert_shows_one_moment(page, hosted).phase == "over"


def test_a_watched_policys_odds_stand_beside_its_own_hand(page, saves):
    hosted = hosted_game(saves, "medium", "easy")
    on_arrival(page, "localStorage.watching = 'paused'")
    open_game(page, hosted)
    seats = set()
    for moves in range(1, 6):
        page.click(".step")
        settle(page, moves)
        view = assert_shows_one_moment(page, hosted, seat=None)
        assert f"How often {hosted.names[view.seat]} would" in page.inner_text(".choices h3")
        likeliest = HostedGame.resume(hosted.path).weigh()[0].action
        assert (
            words.move_text(view, likeliest, hosted.names).lower()
            in page.inner_text(".odds li").lower()
        )
        seats.add(view.seat)
    assert seats == {0, 1}


def test_the_log_follows_when_it_shrinks_unless_it_was_scrolled_back(page, saves):
    hosted = hosted_game(saves, "human", "easy", until=lambda game: game.moves > 40)
    open_game(page, hosted)
    page.click("#show-log")
    page.eval_on_selector("[data-page=log]", "(panel) => (panel.style.maxHeight = '120px')")
    for _ in range(2):  # a change of size is reported after the next frame's layout
        page.evaluate("() => new Promise(requestAnimationFrame)")
    assert page.eval_on_selector(".log", LOG_IS_AT_ITS_END)
    page.eval_on_selector(".log", "(log) => log.scrollTo(0, 0)")
    page.wait_for_selector(".has-more > .log")
    page.dispatch_event(square(0), "pointerenter", {"pointerType": "mouse"})
    assert not page.eval_on_selector(".log", LOG_IS_AT_ITS_END)


def test_nothing_plays_behind_a_dialog_and_a_description_outlasts_a_move(page, saves):
    hosted = hosted_game(saves, "medium", "easy")
    page.clock.install()
    on_arrival(page, "localStorage.watching = 'paused'")
    open_game(page, hosted)
    page.focus(square(0))
    name = page.text_content(".caption b")
    page.dispatch_event(".step", "click")
    settle(page, 1)
    assert page.text_content(".caption b") == name
    expect(page.locator(square(0))).to_be_focused()
    page.evaluate("for (const id of ['.pause', '.rules']) document.querySelector(id).click()")
    page.clock.run_for(5000)
    page.wait_for_selector(f"{READY}[data-moves='1']")
    assert len(load_record(hosted.path).actions) == 1
    click(page, "dialog button")
    page.wait_for_selector(".game:not([data-moves='1'])")


def test_open_cards_close_and_the_hand_is_down_even_if_the_server_does_not_answer(page, saves):
    hosted = hosted_game(saves, "human:Ada", "human:Bo", until=may(Outcome.MISS_TURN))
    held = []
    open_game(page, hosted)
    reveal(page)
    page.route("**/hide?*", lambda route: route.abort())
    page.route("**/move?*", lambda route: held.append(route))
    with page.expect_request("**/move?*"):
        play(page, square(square_for(hosted, Outcome.MISS_TURN)))
    page.wait_for_selector(CALM)
    page.press(".strip", "Enter")
    page.wait_for_selector("dialog .card")
    held[0].continue_()
    page.wait_for_selector("#trouble button")
    expect(page.locator(".prompt h2")).to_contain_text("Pass the screen")
    assert not shows_a_hand(page)
    assert page.locator("dialog[open], .notebook table").count() == 0
    assert "draws “" not in page.text_content(".log")
    reveal(page)
    assert_shows_one_moment(page, hosted, seat=1 - hosted.viewer)
    expect(page.locator("#trouble")).to_be_empty()
    refused(page, "ERR_FAILED")


def test_a_review_can_be_tried_again_or_left_for_a_take_back(page, saves):
    hosted, held = lost_game(saves), []
    open_game(page, hosted)
    assert page.locator(".harder").count() == 0
    page.route("**/review?*", lambda route: route.abort(), times=1)
    click(page, ".review")
    click(page, "#trouble button")
    page.wait_for_selector(".graph")
    expect(page.locator("#trouble")).to_be_empty()
    refused(page, "ERR_FAILED")

    click(page, ".review")
    page.route("**/review?*", lambda route: held.append(route))
    click(page, ".review")
    for answer in (".bar .close", ".confirm"):
        click(page, ".take-back")
        expect(page.locator("#preview b")).to_have_text("The game is over. Reopen it?")
        assert load_record(hosted.path).take_backs == 0
        click(page, answer)
    held[0].continue_()
    expect(page.get_by_role("status")).to_have_text("Your move was taken back.")
    assert assert_shows_one_moment(page, hosted).phase != "over"
    assert page.locator("#trouble *, .graph, progress").count() == 0
