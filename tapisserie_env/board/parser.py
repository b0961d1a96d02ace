"""Read the drawing in a board file, and say on which line it goes wrong.

Blank lines can be skipped safely. A row of nothing but gaps, or a line of passages with no
passage on it, would cut the board in two, so no valid board depends on one.
"""

import functools
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tapisserie_env.board.labels import NO_EPISODE, REQUIRED_SQUARES, SQUARES
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.state import MAX_SQUARES
from tapisserie_env.text.phrasebook import Phrasebook
from tapisserie_env.utils.errors import InputError, quoted, unknown_key
from tapisserie_env.utils.files import plain_lines
from tapisserie_env.utils.parsing import check_format

BOARD_FORMAT = 1
MAX_BOARD_BYTES = 256 * 1024

Cell = tuple[int, int]  # (row, column)
Passage = tuple[Cell, Cell]
Drawing = tuple[dict[Cell, str], set[Passage]]

_PITCH = 4  # A name and the passage after it.
_TAB_WIDTHS = (4, 8, 2, 1)
_GAP = "..."
_LOOKALIKES = str.maketrans(
    dict.fromkeys("‐‑‒–—―−─", "-")
    | dict.fromkeys("│¦", "|")
    | dict.fromkeys("\u200b\u2060\ufeff", "")
    | {"…": _GAP}
)


class _Line(NamedTuple):
    number: int
    text: str


class _Mark(NamedTuple):
    """A square's name or a passage, and where it is drawn."""

    text: str
    line: int
    offset: int  # from the left margin
    row: int  # of squares; the row above, for a mark that lies between two


class _DrawingError(InputError):
    def __init__(self, line: int, cause: object) -> None:
        super().__init__(f"line {line}: {cause}")


def read_drawing(text: str, source: str, stored: bool = False) -> Drawing:
    """Return the name in each cell and the passages of a valid board.

    A board that is `stored` in a game was played as it is drawn, so a doubt is only a warning.
    """
    if len(text) > MAX_BOARD_BYTES:
        raise InputError(f"{source} is too large: the limit is {MAX_BOARD_BYTES:,} bytes")
    lines = _drawn_lines(text, source)
    try:
        has_tabs = any("\t" in each.text for each in lines)
        drawing = _read_with_tabs(lines) if has_tabs else _read(lines)
    except _DrawingError as error:
        raise InputError(f"{source}, {error}") from None
    if line := _line_without_its_indent([_Line(n, text.expandtabs(_PITCH)) for n, text in lines]):
        doubt = (
            f"{source}, line {line}: the board is ambiguous: this line may have lost its leading "
            "spaces. Put each '|' under the middle letter of its square"
        )
        if not stored:
            raise InputError(doubt)
        warnings.warn(doubt, stacklevel=2)
    return drawing


def reachable(origin: Cell, passages: Iterable[Passage]) -> set[Cell]:
    """The cells to which passages lead from this one, itself included."""
    joined: defaultdict[Cell, set[Cell]] = defaultdict(set)
    for one, other in passages:
        joined[one].add(other)
        joined[other].add(one)
    reached, frontier = {origin}, [origin]
    while frontier:
        fresh = joined[frontier.pop()] - reached
        reached |= fresh
        frontier += fresh
    return reached


def _drawn_lines(text: str, source: str) -> list[_Line]:
    """Leave out comments, blank lines and the version line."""
    text = unicodedata.normalize("NFC", plain_lines(text))  # so that É takes one column
    lines = [
        _Line(number, drawn)
        for number, line in enumerate(text.split("\n"), 1)
        if (drawn := line.partition("#")[0].translate(_LOOKALIKES).rstrip())
    ]
    if lines and (
        version := re.fullmatch(r"(?i)\s*+(?:format|version)[\s=:]*+(.*)", lines[0].text)
    ):
        found = int(version[1]) if re.fullmatch(r"[0-9]{1,9}", version[1]) else version[1]
        check_format(found, newest=BOARD_FORMAT, source=f"{source}, line {lines.pop(0).number}")
    if not lines:
        raise InputError(f"{source}: there is no board in it: no square is drawn")
    return lines


def _read_with_tabs(lines: list[_Line]) -> Drawing:
    """Editors disagree on a tab's width: take the board that the usual widths agree on."""
    drawings, errors = [], []
    for width in _TAB_WIDTHS:
        try:
            drawings.append(_read([_Line(n, text.expandtabs(width)) for n, text in lines]))
        except _DrawingError as error:
            errors.append(error)
    if not drawings:
        raise errors[0]
    if any(drawing != drawings[0] for drawing in drawings):
        line = next(number for number, text in lines if "\t" in text)
        raise _DrawingError(line, "the board changes with the width of a tab: use spaces")
    return drawings[0]


def _read(lines: list[_Line]) -> Drawing:
    squares: list[_Mark] = []
    strokes: list[_Mark] = []
    for mark in _marks(lines):
        (strokes if mark.text in "-|" else squares).append(mark)
        if len(squares) > MAX_SQUARES:
            raise _DrawingError(mark.line, f"too many squares: the limit is {MAX_SQUARES}")
        if len(strokes) > 4 * MAX_SQUARES:
            raise _DrawingError(mark.line, f"more passages than {MAX_SQUARES} squares can have")
    if not squares:
        raise _DrawingError(lines[0].number, "no square is drawn")
    grid, margin = _place_on_grid(squares)
    passages = {_passage(stroke, grid, margin) for stroke in strokes}
    _check_required(squares)
    _check_reachable(grid, passages)
    return {cell: mark.text for cell, mark in grid.items()}, passages


def _marks(lines: list[_Line]) -> Iterator[_Mark]:
    row, after_passages = -1, False
    for number, text in lines:
        has_squares = re.search(r"[^\s|.-]", text) is not None
        is_passages = "|" in text and not has_squares
        if is_passages and after_passages:
            cause = "passage to nowhere: two lines of '|' have no row of squares between them"
            raise _DrawingError(number, cause)
        after_passages = is_passages
        if has_squares or (row >= 0 and not is_passages):  # Gaps above the board are no row.
            row += 1
        for match in re.finditer(r"[-|]|\.\.\.|[^\s|-]+", text):
            word = match[0]
            if word == "|" and has_squares:
                raise _DrawingError(number, "'|' goes on a line of its own, between two rows")
            if word == "-" and not has_squares:
                raise _DrawingError(number, "passage to nowhere: this line has '-' but no square")
            if word != _GAP:
                name = word if word in "-|" else _square_name(word, number)
                yield _Mark(name, number, match.start(), row)


def _square_name(word: str, line: int) -> str:
    name = word.upper()
    if name in SQUARES:
        return name
    if name in _screen_labels():
        return _screen_labels()[name]
    if numbered := re.fullmatch(r"([PLZ])([0-9O]{1,3})", name):
        episode = int(numbered[2].replace("O", "0"))
        advice = (
            f"did you mean '{numbered[1]}{episode:02}'?"
            if episode < EPISODES
            else f"episodes are numbered 00 to {EPISODES - 1}"
        )
        raise _DrawingError(line, f"unknown square {quoted(word)}: {advice}")
    for label, (kind, episode) in SQUARES.items():
        if name == kind.name and episode == NO_EPISODE:
            raise _DrawingError(line, f"unknown square {quoted(word)}: did you mean {label!r}?")
    raise _DrawingError(line, unknown_key(word, SQUARES, what="square"))


@functools.cache
def _screen_labels() -> dict[str, str]:
    """What the screen calls each square in any language, with and without accents."""
    stems, names = Phrasebook("tapisserie_env", "data/words.toml").sections["label"], {}
    for name, (kind, episode) in SQUARES.items():
        for stem in stems[kind.name.lower()].values():
            label = stem if episode == NO_EPISODE else f"{stem}{episode:02}"
            bare = unicodedata.normalize("NFD", label).encode("ascii", "ignore").decode()
            names[label] = names[bare] = name
    return names


def _line_without_its_indent(lines: list[_Line]) -> int | None:
    """The first line of passages that starts at the margin, and would also fit further right."""
    columns = [[found.start() for found in re.finditer(r"\||\w{3}", text)] for _, text in lines]
    margin = min(len(text) - len(text.lstrip()) for _, text in lines)
    starts = {index: columns[index][0] for index, line in enumerate(lines) if "|" in line.text}
    if any(start > margin and (start - margin) % _PITCH == 0 for start in starts.values()):
        return None  # this file draws '|' under first letters, and has kept its spaces
    for index in (index for index, start in starts.items() if start == margin):
        strokes = {(column - margin) // _PITCH for column in columns[index]}
        for beside in (index - 1, index + 1):
            squares = {(column - margin) // _PITCH for column in columns[beside]}
            if any({stroke + shift for stroke in strokes} <= squares for shift in squares - {0}):
                return lines[index].number
    return None


def _place_on_grid(squares: list[_Mark]) -> tuple[dict[Cell, _Mark], int]:
    """Return the square in each cell, and the offset of the first column."""
    # The majority sets the grid, so that the error names the line that is out of step.
    shifts = [mark.offset % _PITCH for mark in squares]
    usual = max(range(_PITCH), key=shifts.count)
    for mark, shift in zip(squares, shifts, strict=True):
        if shift != usual:
            raise _DrawingError(
                mark.line,
                f"{mark.text} at column {mark.offset + 1} is out of line with the other squares: "
                f"names start every {_PITCH} characters",
            )
    margin = min(mark.offset for mark in squares)
    return {(mark.row, (mark.offset - margin) // _PITCH): mark for mark in squares}, margin


def _passage(stroke: _Mark, grid: dict[Cell, _Mark], margin: int) -> Passage:
    column, within = divmod(stroke.offset - margin, _PITCH)
    between_columns = within == _PITCH - 1
    here = (stroke.row, column)
    if stroke.text == "-":
        there, aligned, sides = (stroke.row, column + 1), between_columns, "on each side"
    else:
        there, aligned, sides = (stroke.row + 1, column), not between_columns, "above and below"
    if not (aligned and here in grid and there in grid):
        raise _DrawingError(
            stroke.line,
            f"passage to nowhere: the '{stroke.text}' at column {stroke.offset + 1} "
            f"needs a square {sides}",
        )
    return here, there


def _check_required(squares: list[_Mark]) -> None:
    lines: dict[str, int] = {}
    for name, line, _, _ in squares:
        if name in REQUIRED_SQUARES and name in lines:
            cause = f"a second {_describe(name)}: the first is on line {lines[name]}"
            absent = [each for each in REQUIRED_SQUARES if all(m.text != each for m in squares)]
            raise _DrawingError(line, cause + (f", and {absent[0]} is missing" if absent else ""))
        lines[name] = line
    missing = [_describe(name) for name in REQUIRED_SQUARES if name not in lines]
    if missing:
        more = f" and {len(missing) - 3} more" if len(missing) > 3 else ""
        cause = f"the board ends here, and is missing: {', '.join(missing[:3])}{more}"
        raise _DrawingError(squares[-1].line, cause)


def _describe(name: str) -> str:
    kind, episode = SQUARES[name]
    of_episode = "" if episode == NO_EPISODE else f" of episode {episode}"
    return f"{kind.name.lower()}{of_episode} ({name})"


def _check_reachable(grid: dict[Cell, _Mark], passages: set[Passage]) -> None:
    reached = reachable(next(cell for cell in grid if grid[cell].text == "STA"), passages)
    entered_from_above = {0} | {below[0] for above, below in passages if above[0] != below[0]}
    for (row, _), mark in grid.items():
        if row not in entered_from_above:
            cause = "unreachable squares: no '|' joins this row to the one above"
            raise _DrawingError(mark.line, cause)
    for cell, mark in grid.items():
        if cell not in reached:
            raise _DrawingError(
                mark.line,
                f"unreachable square: no passages lead from the start to {mark.text} "
                f"at column {mark.offset + 1}",
            )
