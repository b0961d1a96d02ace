"""The game's words: complete in both languages, and true to what the kernel then does."""

import copy
import string

import pytest

from support.played_games import random_game, random_play
from tapisserie_cli.hosting.phrases import SHARED_PHRASES
from tapisserie_cli.terminal.phrases import PHRASES
from tapisserie_env import InputError
from tapisserie_env.core.actions import Actions
from tapisserie_env.core.events import Event
from tapisserie_env.deck import LANGUAGES
from tapisserie_env.kernel.outcomes import Outcome
from tapisserie_env.kernel.state import Happening
from tapisserie_env.layout import PHASES
from tapisserie_env.options import make_options
from tapisserie_env.render.text import render_text
from tapisserie_env.text import words
from tapisserie_env.text.advice import outcome, tone
from tapisserie_policies.text import prompts

NAMES = ("Ann", "Bob", "Cid")
OPTIONS = make_options(players=3)


@pytest.mark.parametrize("book", [words.WORDS, PHRASES, SHARED_PHRASES, prompts.PHRASES])
def test_every_sentence_has_the_same_blanks_in_both_languages(book):
    for section in book.sections.values():
        for name, entry in section.items():
            assert tuple(entry) == LANGUAGES, name
            english, french = (
                {field for _, field, _, _ in string.Formatter().parse(text) if field}
                for text in entry.values()
            )
            assert english == french or "detail" in english, name  # a detail is English only
            assert all("|" not in text or "{count}" in text for text in entry.values()), name


def test_every_outcome_has_words():
    assert set(words.WORDS.sections["outcome"]) == {each.name.lower() for each in Outcome}


def test_no_key_means_two_commands():
    keys = [set(" ".join(entry.values()).split()) for entry in PHRASES.sections["command"].values()]
    assert len(set().union(*keys)) == sum(map(len, keys))


@pytest.mark.parametrize("happening", Happening)
def test_every_event_is_a_sentence_of_its_own_in_each_language(happening):
    event = Event(happening.name.lower(), 0, other=1, die=3, square=0, episode=2)
    if event.kind in ("hit", "miss"):
        event = event._replace(card=1)
    english, french = (words.event_text(event, OPTIONS, NAMES, language) for language in LANGUAGES)
    assert english != french
    assert "None" not in english + french


def test_a_card_is_named_only_to_the_seat_that_saw_it():
    def told(event):
        return words.event_text(event, OPTIONS, NAMES, "en")

    assert told(Event("draw", 1)) == "Bob draws a card."
    assert told(Event("draw", 1, card=1)) == "Bob draws “Harold's hawk” (Bosham)."
    assert told(Event("crow", 1, 2)) == "Bob sends the crow: Cid loses a card to the pile."
    assert told(Event("crow", 1, 1)) == "The crow strikes: Bob loses a card to the pile."


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("phase", PHASES)
def test_every_action_has_its_own_words_in_every_phase(phase, language):
    size = Actions(OPTIONS.board.size).size
    texts = {words.action_text(a, 2, phase, OPTIONS, NAMES, language) for a in range(size)}
    assert len(texts) == size


def test_opponents_are_counted_from_the_actor():
    ask = Actions(OPTIONS.board.size).ask(1, 1)
    text = words.action_text(ask, 2, "ask", OPTIONS, NAMES, "en")
    assert text == "ask Bob for “Harold's hawk” (Bosham)"


def test_braces_in_a_name_stay_text():
    text = words.event_text(Event("skip", 0), OPTIONS, ["{seat.__class__}"], "en")
    assert text == "{seat.__class__} misses a turn."


def test_an_unknown_language_is_refused():
    with pytest.raises(InputError, match="unknown language 'de'"):
        words.how_to_play("de")


_PROMISED_BY_EVENT = {
    "lay": Outcome.LAY,
    "place": Outcome.TAKE_PLACE,
    "draw": Outcome.DRAW,
    "crane": Outcome.PLAY_AGAIN,
    "wolf": Outcome.MISS_TURN,
    "crow": Outcome.LOSE_CARD,
}
_PROMISED_BY_PHASE = {
    "ask": Outcome.ASK,
    "lion": Outcome.JUMP,
    "crow": Outcome.ROB,
    "dog": Outcome.FREE_PLACE,
    "send_who": Outcome.SEND,
}


def _what_happens(env, square):
    env, before = copy.deepcopy(env), len(env.history(None))
    env.step(square)
    following = env.history(None)[before + 1 : before + 2]
    by_event = _PROMISED_BY_EVENT.get(following[0].kind) if following else None
    return by_event or _PROMISED_BY_PHASE.get(env.view(None).phase)


def test_a_square_does_what_it_promised():
    promised = set()
    strict = {"draw_needs_place": True, "crow_victim": "self", "hand_size": 2}
    for options in ({"episodes": 2, "hand_size": 4}, {"episodes": 3, **strict}):
        for game in random_play(700, players=2, **options):
            if game.phase not in ("move", "lion"):
                continue
            view = game.view(game.to_act)
            for promise, square in {outcome(view, s): s for s in view.legal}.items():
                if promise not in promised or len(game.actions) % 20 == 0:
                    expected = None if tone(promise) == "none" else promise
                    assert _what_happens(game.env, square) == expected
                    promised.add(promise)
    assert promised >= {*_PROMISED_BY_EVENT.values(), *_PROMISED_BY_PHASE.values()}


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_text_view_names_only_the_cards_of_its_own_seat(language):
    game = random_game(40, players=3)
    deck = game.env.options.deck
    for seat in (None, 0, 1, 2):
        view = game.view(seat)
        lines = render_text(view, language).splitlines()
        listed = [line.partition(": ")[2] for line in lines if "/5" in line]
        assert ", ".join(listed) == ", ".join(deck.card(card, language) for card in view.hand)


def test_the_text_view_draws_the_board_file_with_the_pawns_on_it():
    view = random_game(0, players=2).view(None)
    drawing = [line for line in view.options.board.text.splitlines() if "|" in line or "-" in line]
    assert render_text(view).splitlines()[:17] == [row.replace("STA", "@01") for row in drawing]
