"""Training configs: overrides, files as people save them, and refusals."""

import pytest

from support.text_damage import fuzz
from tapisserie_env import InputError
from tapisserie_env.mazes import generate_board
from tapisserie_training.config import load_config
from tapisserie_training.run.devices import pick_device

PLAIN = """format = 1
recipe = "league"  # a comment
[game]
players = 3
[league]
steps = 5
minibatches = 4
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
    (table,) = read().game_options()
    assert (table.players, table.episodes) == (3, (0, 1))


@pytest.mark.parametrize(
    "preset",
    [
        "quick",
        "champion",
        "champion-1",
        "champion-2",
        "specialist",
        "five_minutes",
        "best_response",
        "exploiter",
        "from_scratch",
    ],
)
@pytest.mark.filterwarnings("error")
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
    with pytest.raises(InputError, match=cause):
        read(PLAIN, override)


def test_a_huge_file_and_a_missing_device_are_refused(read):
    with pytest.raises(InputError, match="too large"):
        read(PLAIN + "#" * 2**20)
    with pytest.raises(InputError, match="cannot be used"):
        pick_device("cuda:99")


@pytest.mark.filterwarnings("ignore:.*(no effect|cut down)")
def test_damaged_configs_give_only_clear_errors(read):
    accepted = fuzz(
        lambda text: read(text.encode(errors="replace")), PLAIN, source="run.toml", count=400
    )
    assert {config.recipe for config in accepted} == {"league"}


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["league.tables=[{games=4096}]", "league.steps=4096"], "games x steps is 16,777,216"),
        (["league.stages=[{after=5, change={steps=4096, tables=[{games=4096}]}}]"], "the limit is"),
        (["league.evaluation_games=200000000"], "evaluation_games.*100000000"),
    ],
)
def test_a_run_that_could_only_fail_later_is_refused_now(overrides, cause, read):
    with pytest.raises(InputError, match=cause):
        read(PLAIN, *overrides)


@pytest.mark.parametrize(
    ("text", "overrides", "blamed"),
    [
        (PLAIN, ["seed=1", "game.exact_roll=False"], "--set game.exact_roll=False: write true or"),
        (PLAIN, ["game.players=9", "seed=1"], "--set game.players=9: players must be"),
        (PLAIN, ["game.players=9", "game.players=8"], "--set game.players=8: players"),
        (PLAIN, ["game.board=nowhere"], "--set game.board=nowhere: cannot read board"),
        (PLAIN.replace("= 3", "= 9"), ["seed=1"], r".*run\.toml: players must be"),
        (PLAIN.replace("= 5", "= 0"), ["seed=-1"], r"--set seed=-1: .*; .*toml: league\.steps"),
    ],
)
def test_an_error_names_the_flag_or_the_file_that_is_at_fault(text, overrides, blamed, read):
    with pytest.raises(InputError, match=f"^{blamed}"):
        read(text, *overrides)


@pytest.mark.parametrize(
    ("preset", "overrides", "warning"),
    [
        ("quick", ["league.iterations=3"], r"league\.iterations has no effect.*maskable_ppo"),
        ("champion", ["maskable_ppo.steps=32"], r"maskable_ppo\.steps has no effect"),
        ("five_minutes", ["league.minutes=1", "league.iterations=3"], "minutes is the budget"),
        ("five_minutes", ["league.pool_size=3"], "pool_share is 0"),
        ("five_minutes", ["league.evaluation_games=3"], "evaluate_every is 0"),
        ("best_response", ["league.outsider_share=0"], "fixed_opponents has no effect"),
        ("best_response", ["league.tables=[{discount=0.5}]"], "each table has its own"),
        (
            "best_response",
            ["league.tables=[{game={exact_roll=false}}]", "compiled_features=false"],
            "exact_roll has no effect",
        ),
        ("champion", ["init=champion"], "imitation_iterations has no effect"),
        ("champion", ["network=a:B", "width=8"], "width has no effect"),
        ("champion", ["network_arguments.size=8"], "no network is named"),
        ("best_response", ["league.tables=[{mazes={seeds=[0, 1000000]}}]"], "the test mazes"),
        ("best_response", ["game.mazes=[0, 1000000]"], "the test mazes"),
        ("best_response", ["league.tables=[{mazes={at_once=2}}]"], "at_once has no effect"),
        ("champion-1", ["league.iterations=1000"], "stage after 1370 iterations has no effect"),
        ("champion", ["game.players=2"], r"game\.players has no effect"),
    ],
)
def test_a_setting_that_will_do_nothing_gets_a_warning(preset, overrides, warning):
    with pytest.warns(UserWarning, match=warning):
        load_config(preset, overrides)


@pytest.mark.filterwarnings("error")
def test_a_budget_in_iterations_replaces_the_files_minutes():
    assert load_config("five_minutes", ["league.iterations=3"]).league.budget == 3


def test_paths_start_from_the_home_folder_or_the_config_at_any_depth(read, tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "home" / "b.txt").write_text(generate_board(3).text)
    text = PLAIN.replace("players = 3", 'board = "~/b.txt"')
    config = read(text.replace("episodes = 2", 'board = "home/b.txt"'))
    assert config.options.board == config.game_options()[0].board == generate_board(3)
    assert read(PLAIN, "game.board=~/b.txt").options.board == generate_board(3)


def test_stages_may_differ_in_letter_case(read):
    stages = "[[league.stages]]\nafter = 1\nchange = {}\n[[League.Stages]]\nafter = 2\nchange = {}"
    assert [stage.after for stage in read(PLAIN + stages).league.stages] == [1, 2]


def test_a_renamed_key_has_two_names_and_is_written_by_its_released_one(read):
    config = read(PLAIN + "trace = 0.5\nweight_ema = 0.25", "league.gae-lambda=0.75")
    assert (config.league.gae_lambda, config.league.weight_ema) == (0.75, 0.25)
    assert "trace = 0.75" in config.to_toml()
    with pytest.raises(InputError, match="'trace' and 'gae_lambda' are the same key"):
        read(PLAIN + "trace = 0.5\ngae_lambda = 0.25")


@pytest.mark.parametrize("key", ["task", "game.task"])
def test_a_config_takes_a_task_and_its_own_options_win(key):
    options = load_config("quick", [f"{key}=mini", "game.players=3"]).options
    assert (options.episodes, options.players) == ((0, 1, 2), 3)
    with pytest.raises(InputError, match="read the notebook"):
        load_config("quick", [f"{key}=memory"])
