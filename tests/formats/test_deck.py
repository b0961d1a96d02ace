"""The built-in deck's text, and decks that people write."""

import re
import unicodedata

import pytest

from support.paths import SAMPLES
from support.text_damage import SAVED_AS, fuzz
from tapisserie_env import InputError
from tapisserie_env.deck import LANGUAGES, load_deck, parse_deck

SAMPLE = SAMPLES / "deck_in_french.toml"
FRENCH = SAMPLE.read_text(encoding="utf-8")


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_built_in_deck_is_whole_and_fits_a_small_screen(language):
    deck = load_deck()
    names = {deck.card(card, language) for card in range(55)}
    assert len(names) == 55
    assert max(map(len, names)) <= 25
    assert " ".join(deck.place(episode, language) for episode in range(11)) == (
        "Bosham Beaurain Rouen Mont-Saint-Michel Dinan Bayeux Westminster Dives Pevensey "
        "Hastings Senlac"
    )
    for episode in range(11):
        assert len(re.findall("[.!?]", deck.anecdote(episode, language))) in (2, 3)


def test_the_built_in_deck_is_translated():
    deck = load_deck()
    assert (deck.card(34, "en"), deck.card(34, "fr")) == ("The comet", "La comète")
    for episode in range(11):
        assert deck.title(episode, "en") != deck.title(episode, "fr")
        assert deck.anecdote(episode, "en") != deck.anecdote(episode, "fr")


def test_what_one_language_lacks_comes_from_the_other():
    deck = parse_deck(FRENCH.replace("fr.title", 'en.place = ""\nen.title = "Away"\nfr.title'))
    assert (deck.title(0, "en"), deck.title(0, "fr")) == ("Away", "Le départ")
    assert (deck.place(0, "en"), deck.card(54, "en")) == ("Bosham", "Étendard")
    assert deck.anecdote(0, "en") == "Harold emporte son faucon."


def test_titles_and_anecdotes_may_be_left_out():
    deck = load_deck(SAMPLE)
    assert (deck.title(1, "fr"), deck.anecdote(1, "fr")) == ("Beaurain", "")


def test_the_text_of_a_deck_reads_back():
    odd = parse_deck(FRENCH.replace('"Roi"', """'<b>"Roi" \\ 👑 #1'"""))
    assert odd.card(0, "fr") == '<b>"Roi" \\ 👑 #1'
    for deck in (load_deck(), odd):
        assert {parse_deck(deck.text)} == {deck}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_deck_reads_the_same_however_it_was_saved(way, tmp_path):
    (tmp_path / "deck.toml").write_bytes(SAVED_AS[way](FRENCH))
    assert load_deck(tmp_path / "deck.toml") == load_deck(SAMPLE)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("fr.place", "fr.Place"),
        ("fr.", "FR."),
        ("[[episode]]", "[[Episode]]"),
        ("format = 1", ""),
        ('"Roi"', '" Roi "'),
        ("Épée", unicodedata.normalize("NFD", "Épée")),
        ('"Harold emporte son faucon."', '"""\nHarold emporte\n\tson faucon.\n"""'),
    ],
)
def test_a_deck_reads_the_same_however_it_was_typed(old, new):
    assert parse_deck(FRENCH.replace(old, new)) == load_deck(SAMPLE)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"Ancre", ', "", "line 10, episode 1: fr.cards must have 5 names, not 4"),
        ('"Ancre"', '"comte"', "episode 1: fr.cards has 'Comte' twice"),
        ('"Ancre"', '" "', "has an empty name"),
        ('"Ancre"', "7", "must be text in quotes, not 7"),
        ("Ancre", "A" * 41, "41 characters; the limit is 40"),
        ("Ancre", r"\u001b[2J", "control character U+001B"),
        ("Ancre", r"An\ncre", "control character U+000A"),
        ("Rouen", "\u202eRouen", "control character U+202E"),
        ("son faucon", r"\u009b", "control character U+009B"),
        ('fr.place = "Rouen"', "", "episode 2: it has no place"),
        ("fr.title", "fr.titel", "did you mean 'title'?"),
        ("fr.title", "de.title", "unknown language 'de'"),
        ("fr.title", "fr.Place", "'place' and 'Place' are the same key"),
        ("[[episode]]", "[[episodes]]", "did you mean 'episode'?"),
        ("format = 1", "[[episode]]", "this one has 12"),
        ("format = 1", "Format = 2", "upgrade"),
        ('"Rouen"', "“Rouen”", "straight quotes"),
        ("format = 1", "#" * 300_000, "too large"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_an_error_gives_the_file_and_the_cause(old, new, cause):
    with pytest.raises(InputError, match=rf"^mine\.toml.*{re.escape(cause)}"):
        parse_deck(FRENCH.replace(old, new), "mine.toml")


@pytest.mark.parametrize(
    ("method", "number", "language", "cause"),
    [("card", -1, "en", "0 to 54"), ("place", 11, "en", "0 to 10"), ("card", 0, "de", "en, fr")],
)
def test_what_is_not_in_a_deck_is_refused(method, number, language, cause):
    with pytest.raises(InputError, match=cause):
        getattr(load_deck(), method)(number, language)


def test_a_damaged_deck_is_whole_or_clearly_refused():
    for deck in fuzz(parse_deck, FRENCH, source="<deck>", count=1000):
        assert all(deck.card(card, language) for card in range(55) for language in LANGUAGES)
        assert parse_deck(deck.text) == deck


def test_the_names_of_tables_may_mix_letter_cases():
    text = load_deck().text.replace("[[episode]]", "[[Episode]]", 3).replace("en.title", "EN.title")
    assert parse_deck(text) == load_deck()
