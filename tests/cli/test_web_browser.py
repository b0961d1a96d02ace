"""The page in real Chromium, against the real command, played by clicking."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from support.browser_tools import (
    READY,
    click,
    moves_shown,
    new_page,
    on_arrival,
    open_game,
    refused,
    reveal,
    settle,
    take_back,
)
from support.hosted_games import (
    against_a_lost_policy,
    at_a_futile_exchange,
    hosted_game,
    in_phase,
    play_until,
    wanderer,
)
from support.web_tools import corridor, serving
from tapisserie_cli.web.lobby import game_id
from tapisserie_env.records import load_record, replay

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page(browsers, address):
    with new_page(browsers("chromium"), address) as page:
        yield page


def start(page, *players):
    for seat, (player, _, name) in enumerate(word.partition(":") for word in players):
        page.select_option(f"#player-{seat}", player)
        if name:
            page.fill(f"#name-{seat}", name)
    click(page, ".start")
    page.wait_for_selector(".game")


def wait_for_my_turn(page):
    """Read any anecdote on the way. Returns the game's element, and the stories read."""
    stories = []
    while True:
        page.wait_for_selector(
            f"dialog, {READY}:is(:has(.reachable, .card), [data-phase=over])"
            ":has(.decision :is(button, .note))"
        )
        if not page.locator("dialog").count():
            return page.locator(".game"), stories
        stories.append(page.inner_text("dialog .anecdote"))
        click(page, "dialog button")
        page.wait_for_selector("dialog", state="detached")


def api(page, part=""):
    address, _, game = page.url.partition("#")
    return f"{address}api/games/{game}{part}"


def click_the_best_move(page):
    moves = moves_shown(page)
    best = page.request.post(api(page, "/hint"), data={"moves": moves}).json()["odds"][0]
    click_choice(page, best["action"])
    page.wait_for_selector(f".game:not([data-moves='{moves}'])")


def click_choice(page, action):
    choices = page.request.get(api(page)).json()["choices"]
    (choice,) = (choice for choice in choices if choice["action"] == action)
    if "square" in choice:
        click(page, f".reachable[data-square='{choice['square']}']")
        return
    if choice["card"] is not None:
        click(page, f"[data-card='{choice['card']}']")
        if sum(other["card"] == choice["card"] for other in choices) == 1:
            return
    click(page, f".pick[data-action='{action}']")


def test_a_newcomers_first_game_with_a_reload_its_review_and_the_next_level(page, tmp_path):
    with serving(tmp_path, "--seed", "23") as page.address:  # a short game with five phases
        page.goto(page.address)
        expect(page.locator("#length-first")).to_be_checked()
        expect(page.locator("#player-1")).to_have_value("level-1")
        start(page, f"human:{MARKUP}")
        phases, stories = [], []
        while "over" not in phases:
            game, read = wait_for_my_turn(page)
            stories += read
            phases.append(game.get_attribute("data-phase"))
            if len(phases) == 8:
                before = game.inner_text()
                page.reload()
                assert wait_for_my_turn(page)[0].inner_text() == before
            if phases[-1] != "over":
                click_the_best_move(page)
        assert {"move", "ask"} <= set(phases)
        assert page.locator("img").count() == 0
        (save,) = tmp_path.iterdir()
        record = load_record(save)
        *_, env = replay(record)
        assert page.inner_text(".prompt h2") == f"{MARKUP} wins the game!"
        ((episode,), ()), (story,) = env.view(None).laid, stories
        assert record.options.deck.anecdote(episode) in story
        assert page.locator(".log li").count() == len(env.history(0))
        click(page, ".review")
        expect(page.locator(".decision")).to_contain_text("Well played!")
        click(page, ".harder")
        expect(page.locator(".players")).to_contain_text("level 3")
        expect(page.locator(".standing")).to_have_text("The first to lay 2 episodes wins.")
        click(page, "#tools a")
        for come_back in (lambda: None, page.reload):
            come_back()
            expect(page.locator("#length-short")).to_be_checked()
            expect(page.locator("#player-1")).to_have_value("level-3")
            expect(page.locator(".why-level")).to_contain_text("level 3 is on offer")
            expect(page.locator("form h2")).to_be_focused()


def test_every_kind_of_decision_can_be_clicked(page, saves):
    hosted, choose = hosted_game(saves, "human", "human", "human"), wanderer()
    for phase in ("lion", "ask", "crow", "dog", "send_who", "send_where"):
        action = choose(play_until(hosted, in_phase(phase), choose))
        page.goto("about:blank")
        open_game(page, hosted)
        reveal(page)
        click_choice(page, action)
        settle(page, hosted.moves + 1)
        assert load_record(hosted.path).actions[-1] == action


def test_a_forced_move_plays_itself_by_default(page, saves):
    hosted = hosted_game(saves, "human", "easy", until=lambda game: len(game.view().legal) == 1)
    on_arrival(page, "localStorage.removeItem('forced')")
    page.goto(f"{page.address}#{game_id(hosted.path)}")
    wait_for_my_turn(page)
    assert moves_shown(page) > hosted.moves


def test_what_was_done_to_me_shows_until_i_act_and_again_after_a_take_back(page, saves):
    def was_hit(hosted):
        return hosted.blows() and in_phase("move")(hosted)

    hosted = hosted_game(saves, "human:Ada", "medium", until=was_hit)
    open_game(page, hosted)
    told, log = page.inner_text(".blows"), page.inner_text(".log")
    assert "Ada" in told
    assert page.locator(".walk.last polyline").count() == 1
    click_the_best_move(page)
    assert told not in wait_for_my_turn(page)[0].locator(".prompt").inner_text()
    take_back(page)
    settle(page, hosted.moves)
    assert (page.inner_text(".blows"), page.inner_text(".log")) == (told, log)
    assert load_record(hosted.path).take_backs == 1


def test_a_french_game_resumes_in_french_and_is_played_by_keyboard(page, saves):
    open_game(page, hosted_game(saves, "human:Ada", "human:Bo", language="fr"))
    expect(page.locator(".prompt h2")).to_contain_text("l'écran à Ada")
    page.press(".reveal", "Enter")
    expect(page.locator(".prompt h2")).to_be_focused()
    page.press("[data-square='40']", "ArrowUp")
    expect(page.locator("[data-square='31']")).to_be_focused()
    assert page.inner_text(".caption").startswith("Zoom")
    settle(page)
    page.press(".hint", "Enter")
    expect(page.locator(".heading h3")).to_be_focused()
    settle(page)
    for key in ("Tab", "Tab", "Enter"):  # past the hint's close button
        page.keyboard.press(key)
    settle(page, 1)
    click(page, ".new-game")
    expect(page.locator("form h2")).to_have_text("New game")
    assert page.get_attribute("html", "lang") == "en"


@pytest.mark.parametrize(
    "phase", ["move", *(pytest.param(p, marks=pytest.mark.slow) for p in ("ask", "dog"))]
)
def test_a_letter_previews_a_move_and_enter_plays_it(phase, page, saves):
    hosted = hosted_game(saves, "human", "human:Bo")
    open_game(page, play_until(hosted, in_phase(phase), wanderer()))
    reveal(page)
    action = int(page.get_attribute("[data-key=B]", "data-action"))
    for key in ("a", "Escape"):
        page.keyboard.press(key)
    expect(page.locator("#preview")).to_have_count(0)
    settle(page)
    page.keyboard.press("b")
    expect(page.locator(".confirm")).to_be_focused()
    assert load_record(hosted.path).actions == hosted.record().actions
    page.keyboard.press("Enter")
    settle(page, hosted.moves + 1)
    assert load_record(hosted.path).actions[-1] == action


def test_a_watched_game_starts_paused_and_leaves_the_form_as_it_was(page, saves):
    page.goto(page.address)
    page.select_option("#player-0", "level-2")
    click(page, "label:has-text('Start paused')")
    click(page, "form summary")
    page.fill("#max_turns", "2")
    start(page, "level-2", "level-7")
    expect(page.locator(".pause")).to_have_text("Resume")
    assert moves_shown(page) == 0
    game = page.url.partition("#")[2]
    click(page, ".new-game")
    click(page, f".saved a[href='#{game}']")  # it is listed, though it has no move
    click(page, ".pause")
    page.wait_for_selector(".game[data-phase=over]")
    click(page, ".new-game")
    for seat, level in enumerate(("level-2", "level-7")):
        expect(page.locator(f"#player-{seat}")).to_have_value(level)


def test_a_game_whose_policy_is_gone_offers_its_seat(page, saves, tmp_path):
    hosted = against_a_lost_policy(saves, tmp_path, until=lambda hosted: hosted.moves > 3)
    page.goto(f"{page.address}#{game_id(hosted.path)}")
    expect(page.locator(".fault > p")).to_contain_text("mine.onnx is gone")
    page.select_option("#substitute", "level-4")
    click(page, ".start")
    settle(page, hosted.moves)
    expect(page.locator(".players")).to_contain_text("level 4")
    refused(page, 424)


def test_an_exchange_that_cannot_succeed_is_offered_as_that(page, saves):
    hosted = at_a_futile_exchange(saves, language="fr")
    open_game(page, hosted)
    row = page.locator(".destinations li", has_text="Échange")
    expect(row).to_contain_text("Aucune demande ne peut réussir")
    expect(row).to_have_class("none")


def test_a_refused_field_is_named_and_the_champion_can_be_seated(page):
    page.goto(page.address)
    click(page, "#length-middling")
    click(page, "form summary")
    page.fill("#episodes_to_win", "5")
    click(page, ".start")
    expect(page.locator("#trouble")).to_have_text(
        "“Episodes needed to win” must be a whole number from 1 to 3."
    )
    expect(page.locator("#episodes_to_win")).to_be_focused()
    page.fill("#episodes_to_win", "3")
    start(page, "human", "level-15")
    expect(page.locator(".players")).to_contain_text("level 15, the champion")


def test_a_damaged_save_is_explained_in_french(page, saves):
    (save := saves / "game-damaged.json").write_text("{")
    on_arrival(page, "localStorage.language = 'fr'")
    page.goto(f"{page.address}#{game_id(save)}")
    expect(page.locator("#trouble > p")).to_contain_text("le fichier est incomplet")
    expect(page.locator("#trouble > p")).to_be_focused()
    refused(page, 400)


def test_a_save_is_deleted_only_once_that_is_confirmed_and_the_list_stays_put(page, saves):
    hosted, *_ = (
        hosted_game(saves, f"human:{name}", "easy", until=lambda hosted: hosted.moves)
        for name in ("Doomed", *"ABCDEFG")
    )
    page.goto(page.address)
    for answer, left in (("first", 1), ("last", 0)):
        click(page, f"[href='#{game_id(hosted.path)}'] + .delete")
        click(page, f"dialog button:{answer}-child")
        expect(page.locator(".saved a", has_text="Doomed")).to_have_count(left)
        assert hosted.path.exists() == bool(left)
    expect(page.locator(".saved a:focus")).to_be_in_viewport()
    assert page.eval_on_selector(".saved ul", "(list) => list.scrollTop") > 0


def test_watching_on_a_board_that_a_restart_brought(page, tmp_path):
    (tmp_path / "board.txt").write_text(corridor(60))
    on_arrival(page, "localStorage.speed = 'fast'")
    with serving(tmp_path) as page.address:
        page.goto(page.address)
        page.wait_for_selector(".start")
    port = str(urlsplit(page.address).port)
    with serving(tmp_path, "--port", port, "--board", tmp_path / "board.txt"):
        click(page, ".start")
        expect(page.locator("#trouble")).to_contain_text("restarted with other settings")
        refused(page, 409)
        expect(page.get_by_label("Use my own board (1×60)")).to_be_visible()
        start(page, "level-9", "level-1")
        assert page.locator(".square").count() == 60
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.click(".pause")
        settle(page)
        page.reload()
        settle(page)
        moves, place = moves_shown(page), page.locator(".pause").bounding_box()
        page.click(".step", click_count=3)
        settle(page, moves + 3)
        assert page.locator(".pause").bounding_box() == place
        assert "%" in page.inner_text(".odds")
        page.click("#show-notebook")
        expect(page.locator(".notebook table").first).to_be_visible()
