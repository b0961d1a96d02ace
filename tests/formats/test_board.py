"""Board files, and the walks that a roll allows."""

import itertools
import json
import pickle
import re
import textwrap
from collections import Counter

import pytest

from support.paths import SAMPLES
from support.text_damage import SAVED_AS, fuzz
from tapisserie_cli.main import main
from tapisserie_env import InputError
from tapisserie_env.board import Kind, load_board, parse_board
from tapisserie_env.records import load_record

SAMPLE = SAMPLES / "board_with_gaps.txt"
GAPS = SAMPLE.read_text(encoding="utf-8")
REQUIRED = ["STA", *(f"{letter}{episode:02}" for letter in "PZ" for episode in range(11))]


def corridor(squares):
    return "-".join(REQUIRED + ["EXC"] * (squares - len(REQUIRED)))


def comb():
    """A corridor of 8 squares with a tooth above and below: no walk from its middle is 6 long."""
    names = iter([*REQUIRED, "EXC"])
    top, spine, bottom = ([next(names) for _ in range(8)] for _ in range(3))
    teeth = " |  " * 8
    return parse_board("\n".join([" ".join(top), teeth, "-".join(spine), teeth, " ".join(bottom)]))


def ends_by_recursion(board, walk, steps):
    if steps == 0:
        return {walk[-1]}
    onward = [square for square in board.neighbours[walk[-1]] if square not in walk]
    return set().union(*(ends_by_recursion(board, [*walk, each], steps - 1) for each in onward))


def test_the_built_in_board():
    board = load_board()
    assert (board.size, board.rows, board.columns, board.start) == (81, 9, 9, 40)
    assert (board.label(0), board.kinds[0], board.episodes[0]) == ("P06", Kind.PLACE, 6)
    assert (board.label(10), board.episodes[10], board.cells[10]) == ("LIO", -1, (1, 1))
    assert board.neighbours[40] == (31, 39, 41, 49)
    assert [Counter(board.kinds)[kind] for kind in Kind] == [1, 11, 11, 24, 17, 5, 1, 3, 4, 1, 3]
    assert load_board() is board


def test_the_fingerprint_that_policy_files_store_never_changes():
    assert load_board().fingerprint == "be0ff3aebf313aff"


def test_gaps_take_no_number():
    board = load_board(SAMPLE)
    assert (board.size, board.rows, board.columns, board.start) == (30, 6, 7, 13)
    assert (board.label(0), board.cells[0]) == ("P00", (0, 1))
    assert [board.label(each) for each in board.neighbours[13]] == ["DRW", "EXC", "CRW", "CRN"]
    assert board.distances(13)[0] == 4


def test_the_fingerprint_follows_play_and_not_the_drawing():
    across, down = parse_board(corridor(23)), parse_board(corridor(23).replace("-", "\n |\n"))
    assert across != down
    assert across.fingerprint == down.fingerprint
    swapped = GAPS.replace("P00-Z00", "P01-Z00").replace("P01-Z01", "P00-Z01")
    changed = [GAPS, GAPS.replace("CRW", "WLF"), GAPS.replace("STA-", "STA "), swapped]
    assert len({parse_board(text).fingerprint for text in changed}) == 4


@pytest.mark.parametrize("board", [load_board(), load_board(SAMPLE), comb()], ids=repr)
def test_walks_agree_with_a_plain_search(board):
    for square, die in itertools.product(range(board.size), range(1, 7)):
        by_length = [ends_by_recursion(board, [square], steps) for steps in range(1, die + 1)]
        by_length = [ends for ends in by_length if ends]
        assert board.walk_ends(square, die) == tuple(sorted(by_length[-1]))
        assert board.walk_ends(square, die, False) == tuple(sorted(set().union(*by_length)))
        for exact in (True, False):
            for end in board.walk_ends(square, die, exact):
                walk = board.path(square, end, die, exact)
                steps = len(by_length) if exact else board.distances(square)[end]
                assert (walk[0], walk[-1]) == (square, end)
                assert len(walk) == len(set(walk)) == steps + 1
                assert all(b in board.neighbours[a] for a, b in itertools.pairwise(walk))


def test_the_longest_walks_count_where_none_is_as_long_as_the_roll():
    assert comb().walk_ends(11, 6) == comb().walk_ends(11, 5) == (7, 23)


@pytest.mark.parametrize(
    ("square", "end", "die", "cause"),
    [(-1, 0, 1, "square must"), (81, 0, 1, "square must"), (0, 1, 7, "die"), (0, 1, 2, "not lead")],
)
def test_an_impossible_walk_is_refused(square, end, die, cause):
    with pytest.raises(InputError, match=cause):
        load_board().path(square, end, die)


def test_a_pickle_leaves_the_walks_behind():
    board = load_board(SAMPLE)
    fresh = pickle.dumps(board)
    board.walk_ends(0, 6)
    assert pickle.dumps(board) == fresh
    assert {pickle.loads(fresh)} == {board}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_board_reads_the_same_however_it_was_saved(way, tmp_path):
    (tmp_path / "board.txt").write_bytes(SAVED_AS[way](GAPS))
    assert load_board(tmp_path / "board.txt") == load_board(SAMPLE)


TYPED_AS = {
    "lower case": GAPS.lower(),
    "upper case": GAPS.upper(),
    "smart dashes": GAPS.replace("-", "\N{EN DASH}").replace("...", "…").replace("|", "│"),
    "tabs of 4": re.sub("(?m)^( {4})+", lambda indent: "\t" * (len(indent[0]) // 4), GAPS),
    "a tab for each space": GAPS.replace(" ", "\t"),
    "no version": GAPS.replace("format = 1", ""),
    "another spelling of the version": GAPS.replace("format = 1", "Version: 1"),
    "rows of gaps around it": GAPS.replace("format = 1", "... ...") + "... ...\n",
    "a mark left in the text": "\ufeff" + GAPS,
}


@pytest.mark.parametrize("way", TYPED_AS)
def test_a_board_reads_the_same_however_it_was_typed(way):
    assert parse_board(TYPED_AS[way]) == load_board(SAMPLE)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("CRW", "STA", 8, "a second start (STA): the first is on line 8"),
        ("STA", "EXC", 14, "missing: start (STA)"),
        ("Z03", "EXC", 14, "missing: zoom of episode 3 (Z03)"),
        ("P09", "P00", 12, "second place of episode 0 (P00): the first is on line 4, and P09 is"),
        ("CRW", "CRX", 8, "unknown square 'CRX': did you mean 'CRW'?"),
        ("CRW", "dog", 8, "did you mean 'DG1'?"),
        ("P05", "PO5", 8, "did you mean 'P05'?"),
        ("P05", "P11", 8, "episodes are numbered 00 to 10"),
        ("DRW-Z10", "DRW Z10", 14, "unreachable square: no passages lead from the start to Z10"),
        ("DRW-Z10", "DRW-Z10-", 14, "passage to nowhere: the '-' at column 20"),
        ("Z02 ...", "Z02-...", 6, "passage to nowhere: the '-' at column 8"),
        ("\n             |\n", "\n |           |\n", 13, "the '|' at column 2 needs a square"),
        ("\n             |\n", "\n\n", 14, "no '|' joins this row to the one above"),
        ("\n             |\n", "\n             |\n\n         |\n", 15, "two lines of '|'"),
        ("\n             |\n", "\n             |\n... ...\n", 13, "passage to nowhere"),
        ("        P10", "         P10", 14, "P10 at column 10 is out of line"),
        ("STA-CRW", "STA|CRW", 8, "'|' goes on a line of its own"),
        ("format = 1", "format = 2", 2, "upgrade"),
        ("format = 1", "format = one", 2, "write format = 1"),
    ],
)
def test_an_error_gives_the_file_the_line_and_the_cause(old, new, line, cause):
    with pytest.raises(InputError, match=rf"^mine\.txt, line {line}: .*{re.escape(cause)}"):
        parse_board(GAPS.replace(old, new), "mine.txt")


def test_tabs_of_8_are_read_where_no_other_width_fits():
    text = re.sub("(?m)^ {8}", "\t", GAPS.replace("\n", "\n" + " " * 4), count=1)
    assert "\t" in text
    assert parse_board(text) == load_board(SAMPLE)


def test_tabs_that_could_draw_two_boards_are_refused():
    with pytest.raises(InputError, match="line 2: the board changes with the width of a tab"):
        parse_board(corridor(23) + "\n\t |\n\tEXC")


def test_the_largest_boards_are_read():
    assert parse_board(corridor(256)).size == 256
    corner = parse_board(corridor(128) + f"\n{'|':>510}\n{'EXC':>511}" * 128)
    assert (corner.rows, corner.columns) == (129, 128)
    assert parse_board(corner.text) == corner


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (corridor(257), "the limit is 256"),
        ("STA" + "-" * 200_000, "more passages"),
        ("#" * 300_000, "too large"),
        ("# nothing\n", "no square is drawn"),
        ("... ...\n", "no square is drawn"),
    ],
    ids=range(5),
)
def test_too_much_or_too_little_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_board(text)


def test_a_damaged_board_is_playable_or_clearly_refused():
    for board in fuzz(parse_board, GAPS, source="<board>", count=2000):
        labels = Counter(map(board.label, range(board.size)))
        assert all(labels[name] == 1 for name in REQUIRED)
        assert len(board.distances(board.start)) == board.size
        assert parse_board(board.text) == board


def test_the_french_screens_labels_read_as_the_files_own():
    french = re.sub(r"P(\d\d)", r"L\1", load_board().text)
    for ours, theirs in zip(
        ["STA", "EXC", "DRW", "CRN", "CRW", "WLF", "DG1", "DG2"],
        ["DÉP", "ÉCH", "PIO", "GRU", "COR", "LOU", "CH1", "CH2"],
        strict=True,
    ):
        french = french.replace(ours, theirs)
    spellings = french, french.lower(), french.replace("É", "E"), french.replace("É", "E\u0301")
    assert {parse_board(text) for text in spellings} == {load_board()}


def flush_left(text):
    return re.sub(r"(?m)^ +", "", text)


@pytest.mark.parametrize(
    "text",
    [
        flush_left(load_board().text),
        textwrap.indent(flush_left(load_board().text), "    "),
        load_board().text.replace("\n     |   |       |", "\n|   |       |"),
        flush_left(corridor(23) + "\n         |\n        EXC"),
    ],
    ids=["all lines", "then indented", "one line", "a row too"],
)
def test_a_board_that_lost_its_leading_spaces_is_refused_but_opens_in_a_save(text, tmp_path):
    with pytest.raises(InputError, match=r"line \d+: the board is ambiguous"):
        parse_board(text)
    save = {"format": 1, "seed": 0, "actions": [], "options": {"board": {"text": text}}}
    (tmp_path / "save.json").write_text(json.dumps(save))
    with pytest.warns(UserWarning, match="may have lost its leading spaces"):
        board = load_record(tmp_path / "save.json").options.board
    assert parse_board(board.text) == board


def test_passages_under_first_letters_are_read_where_they_leave_no_doubt():
    assert parse_board(re.sub(r"(?m)^ ( *\|)", r"\1", load_board().text)) == load_board()
    assert parse_board(corridor(23).replace("-", "\n|\n")).rows == 23


def test_the_command_draws_a_board_as_it_is_read(tmp_path, capsys):
    assert main(["board", str(SAMPLE), "--picture", str(tmp_path / "board.png")]) == 0
    printed = capsys.readouterr().out
    assert parse_board(printed) == load_board(SAMPLE)
    assert "squares 30, passages 33" in printed
    assert (tmp_path / "board.png").read_bytes().startswith(b"\x89PNG")
