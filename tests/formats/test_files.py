"""Reading text, JSON and TOML, and writing a file safely."""

import json
import os
import re

import pytest

from support.text_damage import fuzz
from tapisserie_env import InputError
from tapisserie_env.utils.errors import printable, unknown_key
from tapisserie_env.utils.files import read_text, write_atomically
from tapisserie_env.utils.parsing import parse_json, parse_toml

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def read(path):
    return read_text(path, what="deck", max_bytes=16)


def test_text_up_to_the_limit_is_read_with_plain_newlines(tmp_path):
    (tmp_path / "file").write_bytes("\ufeffété\r\nb\rcde".encode())
    assert read(tmp_path / "file") == "été\nb\ncde"
    (tmp_path / "file").write_bytes(b"a" * 16)
    assert read(tmp_path / "file") == "a" * 16


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"a" * 17, "the limit is 16 bytes"),
        ("a\nété".encode("cp1252"), "line 2: not UTF-8 text"),
        ("abc".encode("utf-16")[:-1], "not UTF-16 text"),
        ("abc".encode("utf-16-le"), "zero bytes"),
    ],
)
def test_a_file_that_cannot_be_read_right_is_refused(data, cause, tmp_path):
    (tmp_path / "file").write_bytes(data)
    with pytest.raises(InputError, match=f"^deck .*file.*{cause}"):
        read(tmp_path / "file")


@pytest.mark.parametrize("name", ["absent", "nul\0", "x" * 5000], ids=["absent", "nul", "long"])
def test_a_path_that_leads_nowhere_is_named(name, tmp_path):
    with pytest.raises(InputError, match="cannot read deck"):
        read(tmp_path / name)


@posix_only
def test_only_regular_files_are_read_or_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path, tmp_path / "pipe"):
        with pytest.raises(InputError, match="not a regular file"):
            read(path)
        with pytest.raises(InputError, match="not a regular file"):
            write_atomically(path, b"new")


@posix_only
def test_writing_keeps_links_and_permissions(tmp_path):
    write_atomically(tmp_path / "save", b"old")
    (tmp_path / "save").chmod(0o600)
    (tmp_path / "link").symlink_to("save")
    write_atomically(tmp_path / "link", b"new")
    assert (tmp_path / "save").read_bytes() == b"new"
    assert (tmp_path / "save").stat().st_mode & 0o777 == 0o600
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "save"]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    write_atomically(tmp_path / "save", b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space left.*save'"):
        write_atomically(tmp_path / "save", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(
    ("parse", "text", "cause"),
    [
        (parse_json, '{"a": 1,\n"b"}', "line 2, column 4"),
        (parse_json, '{"a": {"b": 1, "b": 2}}', "'b' is given twice"),
        (parse_json, "[NaN]", "not a finite number"),
        (parse_json, "[1e999]", "not a finite number"),
        (parse_json, "[" * 33 + "]" * 33, "32 levels"),
        (parse_json, "[" * 100_000, "32 levels"),
        (parse_toml, "a = 1\na = 2\n", "line 2, column 6: not valid TOML: a key is given twice"),
        (parse_toml, 'a = "Rouen”\nb = 1', "line 1 has the curly quote ”"),
        (parse_toml, 'b = 1\na = "l’été”', "line 2 has the curly quote ”"),
        (parse_toml, 'a = ["x”, "y"]', "the curly quote ”"),
        (parse_toml, 'a = """x\ny”””\nb = 1\n', "line 2 has the curly quote ”"),
        (parse_toml, "a = « x »", "the curly quote «"),
        (parse_json, '{"a": “x"}', "the curly quote “"),
        (parse_json, '{"a": True}', "in lower case"),
        (parse_toml, "```toml\na = 1", "in '```toml'"),
        (parse_toml, 'board = "C:\\Users\\me"', "write a path with /"),
        (parse_toml, "a = " + "[" * 32 + "]" * 32, "32 levels"),
        (parse_toml, "a = " + "[" * 100_000, "32 levels"),
        (parse_toml, "a." * 100_000 + "a = 1", "32 levels"),
        (parse_toml, "[" + '"a" . ' * 40_000 + "a]", "32 levels"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_bad_json_and_toml_are_refused_with_the_cause(parse, text, cause):
    with pytest.raises(InputError, match=f"^mine.*{re.escape(cause)}"):
        parse(text, source="mine")


def test_nesting_up_to_the_limit_is_read():
    text = "[" * 32 + "]" * 32
    assert json.dumps(parse_json("\ufeff" + text, source="mine")) == text


def test_no_break_spaces_are_mended_outside_strings_only():
    text = "# it's\na_=_[\"x\\\"_\",_'x_',_'''x'_''',_\"\"\"x\"\n_\"\"\"]".replace("_", "\xa0")
    assert parse_toml(text, source="mine") == {"a": ['x"\xa0', "x\xa0", "x'\xa0", 'x"\n\xa0']}


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (parse_json, '{"a": [1, 2.5, null],\n "b": {"c": "text"}}'),
        (parse_toml, 'a = [1, 2.5, 2001-01-01]\n[b]\nc = "text"\nd.e = {f = true}\n'),
    ],
)
def test_damaged_json_and_toml_are_read_or_clearly_refused(parse, text):
    values = fuzz(lambda copy: parse(copy, source="mine"), text, source="mine", count=2000)
    assert parse(text, source="mine") in values


def test_printable_spells_out_only_what_could_steer_a_terminal():
    assert printable("Zoé\xa0! 👑") == "Zoé\xa0! 👑"
    assert printable("a\x1b[2J\n\x9b\u202e\ud800") == r"a\x1b[2J\n\x9b\u202e\ud800"


def test_an_unknown_key_names_the_nearest_or_else_all():
    known = ["players", "episodes"]
    assert str(unknown_key("PLAYER", known, what="option")) == (
        "unknown option 'PLAYER': did you mean 'players'?"
    )
    assert str(unknown_key(7, known, what="option")).endswith("choose from players, episodes")
    assert len(str(unknown_key("x" * 9999, known, what="option"))) < 120
