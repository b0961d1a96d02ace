"""The tables of docs/environment.md say what the code does."""

import ast
import re

import pytest

from support.paths import ROOT
from support.positions import started
from tapisserie_env import layout
from tapisserie_env.kernel.state import Happening
from tapisserie_env.options import OPTION_NAMES, SETTING_NAMES, make_options, split_keywords

PAGE = (ROOT / "docs" / "environment.md").read_text(encoding="utf-8")


def first_table(heading, page=PAGE):
    """The rows of the first table under a heading, without its header or any backticks."""
    section = re.split(rf"^#+ {heading}\n", page, flags=re.MULTILINE)[1]
    lines = re.search(r"(^\|.*\n)+", section, flags=re.MULTILINE)[0].splitlines()[2:]
    return [[cell.strip() for cell in line.replace("`", "").split("|")[1:-1]] for line in lines]


@pytest.mark.parametrize(
    ("heading", "dtype"),
    [
        ("Hand and memory", layout.OBSERVATION),
        ("Without memory", layout.MEMORYLESS_OBSERVATION),
        ("State", layout.STATE),
    ],
    ids=["memory", "no memory", "state"],
)
def test_field_tables_match_the_layout(heading, dtype):
    box = layout.box(dtype, "int8", make_options())
    real = [
        [name, str(at), ", ".join(map(str, field.shape)) or "1", f"{box.low[at]} to {box.high[at]}"]
        for name, (field, at) in dtype.fields.items()
    ]
    assert [row[:4] for row in first_table("The open table") + first_table(heading)] == real


def test_the_summary_gives_the_real_spaces():
    summary, env = dict(first_table("The environment")), started()
    shapes = [started(memory=on).last()[0]["observation"].shape for on in (True, False)]
    assert summary["Observation shape"] == "{}, or {} with memory=False".format(*shapes)
    assert summary["Action space"] == str(env.action_space("player_0"))
    assert summary["Action mask shape"] == str(env.last()[0]["action_mask"].shape)
    assert summary["State shape"] == str(env.state_space.shape)
    assert summary["Render modes"] == ", ".join(env.metadata["render_modes"])


def test_every_option_is_listed_with_its_default():
    rules = (ROOT / "docs" / "rules.md").read_text(encoding="utf-8")
    rows = first_table("Options", rules) + first_table("Settings")
    defaults = {name: ast.literal_eval(default) for name, default, *_ in rows}
    assert list(defaults) == [*OPTION_NAMES, *SETTING_NAMES, "render_mode"]
    assert defaults.pop("render_mode") is started().render_mode
    assert split_keywords(defaults) == split_keywords({})


def test_every_kind_of_event_is_listed_with_its_number():
    listed = re.findall(r"`(\w+)`", PAGE.split("numbered from 1, are")[1].split(".")[0])
    assert list(enumerate(listed, 1)) == [(kind.value, kind.name.lower()) for kind in Happening]


def test_every_field_of_the_compact_view_is_named():
    for memory in (True, False):
        seen = started(task="mazes", memory=memory).last()[0]["observation"]
        assert [name for name in layout.fields(seen).dtype.names if f"`{name}`" not in PAGE] == []


def test_every_key_of_a_position_is_listed():
    env = started(mazes=(0, 0))
    env.restore(env.snapshot() | {"extra_rolls": 1})
    listed = [key for row in first_table("Positions") for key in row[0].split(", ")]
    assert listed == list(env.snapshot())
