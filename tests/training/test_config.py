"""Training configs: overrides, files as people save them, and refusals."""

import shutil

import pytest

from support.paths import SAMPLES
from support.text_damage import fuzz
from tapisserie_env import InputError
from tapisserie_env.mazes import generate_board
from tapisserie_env.policy_names import CHAMPION
from tapisserie_training.config import Config, load_config

PLAIN = """format = 2
steps = 5  # a comment
learning_rate = 0.5
entropy = [0.1, 0]
opponents = { self = 3, expert = 1 }
[game]
players = 3
"""


@pytest.fixture
def read(tmp_path):
    def read(content=PLAIN, *overrides):
        path = tmp_path / "run.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path, overrides)

    return read


def test_a_config_reads_back_and_so_does_a_stored_one(read):
    for config in (
        read(),
        Config(),
        Config(init="champion"),
        load_config(SAMPLES / "run_v4/config.toml"),
    ):
        assert read(config.to_toml()).settings() == config.settings()


def test_overrides_take_toml_values_and_bare_words(read):
    config = read(
        PLAIN, "decisions=6e6", "Entropy=0.5", "game.crow-victim=self", "opponents=novice"
    )
    assert (config.decisions, config.entropy) == (6_000_000, (0.5, 0.5))
    assert (config.options.crow_victim, config.opponents) == ("self", {"novice": 1})


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.replace("\n", "  \r\n\r\n"),
        PLAIN.replace("game", "Game").replace("learning_", "LEARNING-").replace("self", "Self"),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(saved, read):
    assert read(saved).settings() == read().settings()


def test_files_are_found_beside_the_config_and_a_board_is_kept_in_it(read, tmp_path):
    (tmp_path / "maze.txt").write_text((board := generate_board(3)).text)
    shutil.copy(SAMPLES / "policy_v1.onnx", tmp_path / "old.onnx")
    text = PLAIN.replace("players = 3", 'board = "maze.txt"').replace("expert", '"old.onnx"')
    resolved = read(text).to_toml()
    (tmp_path / "maze.txt").unlink()
    assert read(resolved).options.board == board
    assert str(tmp_path / "old.onnx") in read(resolved).opponents


def test_policies_are_named_by_their_versions():
    config = Config(opponents=["Champion", "master=2", "level 3", "novice"])
    assert config.opponents == {
        CHAMPION: 1,
        f"master@{CHAMPION}": 2,
        f"level-3@{CHAMPION}": 1,
        "novice": 1,
    }


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("step=3", "did you mean 'steps'"),
        ("game.player=3", "did you mean 'players'"),
        ("steps=0", "steps: .*2, not 0"),
        ("steps=true", "steps: .*integer"),
        ("decisions=1.5", "decisions: .*integer"),
        ("entropy=[1, 2, 3]", "entropy: .*at most 2"),
        ("gae_lambda=nan", "gae_lambda"),
        ("discount=2", "discount"),
        ("steps=10000000", "games x steps must be at most"),
        ("game.players=7", "players must be"),
        ("opponents={self=0}", "a share above 0"),
        ("opponents=snapshots", "how many to take"),
        ("network_arguments.size=8", "name a network"),
        ("task=mni", "task must be one of"),
        ("seed", "looks like"),
        ("steps.x=1", "looks like"),
    ],
)
def test_a_wrong_setting_is_named(override, cause, read):
    with pytest.raises(InputError, match=cause):
        read(PLAIN, override)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAIN + "#" * 2**20, "too large"),
        (PLAIN.replace("format = 2", "format = 3"), "newer than this release"),
        ("Steps = 4\n" + PLAIN, "twice"),
        ('recipe = "dqn"', "recipe must be"),
        ('recipe = "league"\nleague = 3', "no config of format 1"),
    ],
    ids=range(5),
)
def test_a_wrong_file_is_named(text, cause, read):
    with pytest.raises(InputError, match=rf"run\.toml.*{cause}"):
        read(text)


def test_damaged_configs_give_only_clear_errors(read):
    assert fuzz(
        lambda text: read(text.encode(errors="replace")), PLAIN, source="run.toml", count=400
    )


def test_training_on_the_test_mazes_gets_a_warning():
    with pytest.warns(UserWarning, match="the test mazes"):
        Config(game={"mazes": (0, 1_000_000)})


@pytest.mark.parametrize("key", ["task", "game.task"])
def test_a_config_takes_a_task_and_its_own_options_win(key, read):
    options = read(PLAIN, f"{key}=mini").options
    assert (options.episodes, options.players) == ((0, 1, 2), 3)


def test_trained_weights_get_gentler_defaults():
    assert Config(init="champion").learning_rate < Config().learning_rate / 5
    assert Config(init="champion", learning_rate=0.5).learning_rate == 0.5
