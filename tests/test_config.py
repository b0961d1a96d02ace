"""Training configs: overrides, files as people save them, and refusals."""

import pytest

from tapisserie_env.mazes import generate_board
from tapisserie_training.config import load_config
from tapisserie_training.run_folder import pick_device
from text_damage import fuzz

PLAIN = """format = 1
recipe = "league"  # a comment
[game]
players = 3
[league]
steps = 5
entropy = [0.1, 0]
tables = [{ games = 7, game = { episodes = 2 } }]
"""


@pytest.fixture
def read(tmp_path):
    def read(content=PLAIN, *overrides):
        path = tmp_path / "run.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path, overrides)

    return read


def test_tables_change_the_games_options(read):
    (table,) = read().table_options()
    assert (table.players, table.episodes) == (3, (0, 1))


@pytest.mark.parametrize("preset", ["quick", "champion", "five_minutes", "best_response"])
def test_a_preset_loads_by_name_and_its_resolved_form_reads_back(preset, read):
    config = load_config(preset)
    assert read(config.to_toml()).resolved() == config.resolved()


def test_overrides_take_toml_values_and_bare_words(read):
    config = read(PLAIN, "seed=4", "League.Entropy=[0.5, 0.25]", "game.crow-victim=self")
    assert (config.seed, config.league.entropy) == (4, [0.5, 0.25])
    assert config.options.crow_victim == "self"


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.replace("\n", "  \r\n\r\n"),
        PLAIN.replace("league", "League").replace("steps", "STEPS").replace("games", "Games"),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(saved, read):
    assert read(saved).resolved() == read().resolved()


def test_a_board_is_found_beside_the_config_and_kept_in_the_resolved_one(read, tmp_path):
    board = generate_board(3)
    (tmp_path / "maze.txt").write_text(board.text)
    resolved = read(PLAIN.replace("players = 3", 'board = "maze.txt"')).to_toml()
    (tmp_path / "maze.txt").unlink()
    assert read(resolved).options.board == board


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("league.step=3", "did you mean 'steps'"),
        ("leage.steps=3", "did you mean 'league'"),
        ("game.player=3", "did you mean 'players'"),
        ("league.tables=[{gams=3}]", "did you mean 'games'"),
        ("league.steps=0", r"league\.steps: .*1, not 0"),
        ("league.steps=true", r"league\.steps: .*integer"),
        ("league.entropy=0.1", r"league\.entropy: .*list"),
        ("league.trace=nan", r"league\.trace"),
        ("league.pool_share=0.99", "add up to more than 1"),
        ("league.shards=8", "more shards than games"),
        ("league.stages=[{after=5, change={trace=2}}]", "trace.*less than or equal to 1"),
        ("league.stages=[{after=5, change={step=2}}]", "did you mean 'steps'"),
        ("league.stages=[{after=5, change={}}, {after=4, change={}}]", "in the order"),
        ("game.players=7", "players must be"),
        ("recipe=dqn", "'league' or 'maskable_ppo'"),
        ("format=2", "newer than this release"),
        ("seed", "looks like"),
        ("recipe.x=1", "not a table"),
    ],
)
def test_a_wrong_setting_is_named(override, cause, read):
    with pytest.raises(ValueError, match=cause):
        read(PLAIN, override)


def test_a_huge_file_and_a_missing_device_are_refused(read):
    with pytest.raises(ValueError, match="too large"):
        read(PLAIN + "#" * 2**20)
    with pytest.raises(ValueError, match="cannot be used"):
        pick_device("cuda:99")


def test_damaged_configs_give_only_clear_errors(read):
    accepted = fuzz(
        lambda text: read(text.encode(errors="replace")), PLAIN, source="run.toml", count=400
    )
    assert {config.recipe for config in accepted} == {"league"}
