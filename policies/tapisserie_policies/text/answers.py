"""Finding the move in an answer, as language models write them. A doubtful one is not guessed."""

import functools
import re
import unicodedata
from collections.abc import Sequence

from tapisserie_env.core.actions import Actions
from tapisserie_env.core.view import SeatView
from tapisserie_env.text import words
from tapisserie_policies.text.prompts import PHRASES

MAX_ANSWER = 4_000  # characters that are read, from the end
_NUMBERED = re.compile(r"\W*(\d{1,9})\W*?(?:[.):-]\s|$)")
_LISTED = re.compile(r"\W*\d{1,9}[.)]\s+\S")
_FILLERS = "is|est|number|numero|no|n|the|le|la|would|will|be|text"

Marks = list[str]  # the phrases by which one move is known


def action_in(answer: str, view: SeatView, language: str) -> int | None:
    """By its number in the prompt or by its words; the last thing said counts most."""
    text = answer.rpartition("</think>")[2][-MAX_ANSWER:]
    moves = [_marks_of(view, action, language) for action in view.legal]
    lines = [line for line in text.splitlines() if _plain(line).strip()]
    found = _announced(lines, moves)
    if found is None and lines:
        is_a_list = sum(_LISTED.match(line) is not None for line in lines) > 1
        ends = [line for line in (lines[-1], lines[0]) if not (is_a_list and _LISTED.match(line))]
        tries = (_in_line(line, moves) for line in ends)
        found = next((each for each in tries if each is not None), _named(_plain(text), moves))
    return view.legal[found] if found is not None and 0 <= found < len(moves) else None


def _announced(lines: Sequence[str], moves: Sequence[Marks]) -> int | None:
    """After the last word such as "Move:" that a move follows, on its line or alone on the next."""
    for line, following in reversed(list(zip(lines, [*lines[1:], ""], strict=False))):
        plain = _plain(line)
        for mark in reversed(list(_announcement().finditer(plain))):
            rest = plain[mark.end() - 1 :]
            if number := re.match(
                r" (\d{1,9}) (?!(or|ou) \d|steps? |squares? |cases? |pas )", rest
            ):
                return int(number[1]) - 1
            found = _named(rest, moves) if rest.strip() else _in_line(following, moves)
            if found is not None:
                return found
    return None


def _in_line(line: str, moves: Sequence[Marks]) -> int | None:
    if numbered := _NUMBERED.match(line):
        return int(numbered[1]) - 1
    return _named(_plain(line), moves)


def _named(plain: str, moves: Sequence[Marks]) -> int | None:
    """The one move whose marks cover all that are there: "two dogs" covers "dogs"."""
    present = [[mark for mark in marks if mark in plain] for marks in moves]
    said = {mark for marks in present for mark in marks}
    covering = [
        number
        for number, own in enumerate(present)
        if own and all(any(mark in longer for longer in own) for mark in said)
    ]
    return covering[0] if len(covering) == 1 else None


def _marks_of(view: SeatView, action: int, language: str) -> Marks:
    options, marks = view.options, []
    choice = Actions(options.board.size).decode(action)
    if choice.square is not None:
        name = words.square_name(choice.square, options, language)
        located = words.located_square(choice.square, options, language)
        marks += [name, located.removeprefix(name)]
    if choice.opponent is not None:
        seat = (view.to_act + 1 + choice.opponent) % options.players
        marks.append(words.default_names(options.players, language)[seat])
    if choice.card is not None:
        marks.append(options.deck.card(choice.card, language))
    if choice.episode is not None:
        marks.append(options.deck.place(choice.episode, language))
    return [plain for plain in map(_plain, marks) if plain.strip()]


def _plain(text: str) -> str:
    """Its words without case, accents or punctuation, with a space on each side of each."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    bare = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return " ".join(["", *re.findall(r"[^\W_]+", bare), ""])


@functools.cache
def _announcement() -> re.Pattern[str]:
    marks = _plain(" ".join(PHRASES.sections["answer"]["marks"].values())).split()
    return re.compile(rf"(?<= )(?:{'|'.join(marks)}) (?:(?:{_FILLERS}) )*")
