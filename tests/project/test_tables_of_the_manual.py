"""The tables of the manual say what the code does."""

import ast
import re

import pytest

from support.manual import GUIDES, first_table
from support.paths import ROOT
from support.positions import started
from tapisserie_env import BatchEnv, layout
from tapisserie_env.compact.layout import MAZE_FIELDS
from tapisserie_env.kernel.state import Happening
from tapisserie_env.options import OPTION_NAMES, SETTING_NAMES, make_options, split_keywords
from tapisserie_policies.features.briefing import BRIEFING
from tapisserie_policies.policy_file.graph_inputs import BY_BOARD
from tapisserie_training.config import Config
from tapisserie_training.graph import GraphInput

ENVIRONMENT, OBSERVATIONS, RULES, TRAINING = (
    ROOT / "docs" / f"{name}.md" for name in ("environment", "observations", "rules", "training")
)
NETWORKS = GUIDES / "write-a-network.md"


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
    rows = first_table(OBSERVATIONS, "The open table") + first_table(OBSERVATIONS, heading)
    assert [row[:4] for row in rows] == real


def test_the_summary_gives_the_real_spaces():
    summary, env = dict(first_table(ENVIRONMENT, "The environment")), started()
    shapes = [started(memory=on).last()[0]["observation"].shape for on in (True, False)]
    assert summary["Observation shape"] == "{}, or {} with memory=False".format(*shapes)
    assert summary["Action space"] == str(env.action_space("player_0"))
    assert summary["Action mask shape"] == str(env.last()[0]["action_mask"].shape)
    assert summary["State shape"] == str(env.state_space.shape)
    assert summary["Render modes"] == ", ".join(env.metadata["render_modes"])


def test_every_option_is_listed_with_its_default():
    rows = first_table(RULES, "Options") + first_table(ENVIRONMENT, "Settings")
    defaults = {name: ast.literal_eval(default) for name, default, *_ in rows}
    assert list(defaults) == [*OPTION_NAMES, *SETTING_NAMES, "render_mode"]
    assert defaults.pop("render_mode") is started().render_mode
    assert split_keywords(defaults) == split_keywords({})


def test_every_kind_of_event_is_listed_with_its_number():
    page = ENVIRONMENT.read_text(encoding="utf-8")
    listed = re.findall(r"`(\w+)`", page.split("numbered from 1, are")[1].split(".")[0])
    assert list(enumerate(listed, 1)) == [(kind.value, kind.name.lower()) for kind in Happening]


def shapes_under(page, *headings):
    """In a game of 4 players, 7 episodes and 72 squares."""
    sizes = {"P": 4, "O": 3, "E": 7, "N": 72}
    rows = [row for heading in headings for row in first_table(page, heading)]
    return {
        name: tuple(eval(f"[{shape}]", sizes))
        for names, shape, _ in rows
        for name in names.split(", ")
    }


def test_every_input_of_a_network_is_listed_with_its_shape():
    game = {"players": 4, "episodes": 7, "mazes": (0, 9), "maze_size": (8, 9)}
    step = BatchEnv(2, observation="compact", **game).reset(seed=0)
    seen = GraphInput(step.observation, step.action_mask)
    viewed = set(layout.fields(step.observation).dtype.names) - set(MAZE_FIELDS)
    names = {*viewed, *BRIEFING, *BY_BOARD, "action_mask", "kinds", "episodes"}
    listed = shapes_under(NETWORKS, "The board", "The observation", "Facts", "Choices")
    assert listed == {name: getattr(seen, name).shape[1:] for name in names}


def test_every_field_of_the_compact_view_without_memory_is_listed():
    game = {"players": 4, "episodes": 7, "mazes": (0, 9), "maze_size": (8, 9)}
    usual, forgetful = (
        layout.fields(BatchEnv(1, observation="compact", memory=on, **game).reset().observation)
        for on in (True, False)
    )
    own = set(forgetful.dtype.names) - set(usual.dtype.names) - {"events_lost"} | {"shown_held"}
    listed = shapes_under(OBSERVATIONS, "The compact view without memory")
    assert listed == {name: forgetful[name].shape[1:] for name in own}


def test_every_field_of_a_board_is_named():
    words = re.findall(r"\w+", str(first_table(OBSERVATIONS, "The board")))
    assert {name for name in MAZE_FIELDS if name not in words} == set()


def test_every_training_setting_is_listed_with_its_default():
    headings = "What is trained", "Returns", "Updates", "The result, and the machine"
    rows = [row for heading in headings for row in first_table(TRAINING, heading)]
    assert sorted(name for name, *_ in rows) == sorted(Config.model_fields)
    given = {
        name: default.split(", ") if ", " in default else default.replace(",", "")
        for name, default, _ in rows
        if default != "none"
    }
    assert Config(**given).settings() == Config().settings()


def test_every_key_of_a_position_is_listed():
    env = started(mazes=(0, 0))
    env.restore(env.snapshot() | {"extra_rolls": 1})
    listed = [key for row in first_table(ENVIRONMENT, "Positions") for key in row[0].split(", ")]
    assert listed == list(env.snapshot())
