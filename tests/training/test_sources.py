"""The policies and files that a config names: where they are found, and what a run stores."""

import shutil
import tomllib

import pytest

from support.league_tools import tiny_config
from support.paths import ROOT, SAMPLES
from tapisserie_env import InputError
from tapisserie_training.config import Config, load_config
from tapisserie_training.recipes import train
from tapisserie_training.run.checkpoints import checkpoint_config

POLICY = SAMPLES / "policy_v1.onnx"
CONFIGS = [
    'recipe = "league"\n[league]\noutsiders = ["old.onnx"]\nteacher = "old.onnx"\n'
    "imitation_iterations = 1",
    'recipe = "maskable_ppo"\nmaskable_ppo.opponents = "old.onnx"',
]


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch, exported):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "idea").mkdir()


def stored(run):
    file = tomllib.loads((run / "config.toml").read_text())
    assert file == checkpoint_config(run / "checkpoint.safetensors")
    return file


@pytest.mark.parametrize("text", CONFIGS, ids=["league", "maskable"])
def test_a_policy_is_found_beside_its_config_and_still_in_the_working_folder(text, tmp_path):
    (config := tmp_path / "idea" / "idea.toml").write_text(text)
    here = shutil.copy(POLICY, tmp_path / "old.onnx")
    assert set(load_config(config).files()) == {str(here)}
    beside = shutil.copy(POLICY, tmp_path / "idea" / "old.onnx")
    with pytest.warns(UserWarning, match="is used, beside its config"):
        assert set(load_config(config).files()) == {str(beside)}
    here.unlink()
    assert set(load_config(config).files()) == {str(beside)}


def test_a_run_stores_versions(tmp_path):
    names = {"fixed_opponents": ["Champion", "master", "level 3", "novice"], "teacher": "champion"}
    train(tiny_config(iterations=1, steps=1, **names), tmp_path / "run")
    league = stored(tmp_path / "run")["league"]
    assert league["outsiders"] == [
        "champion-3",
        "master@champion-3",
        "level-3@champion-3",
        "novice",
    ]
    assert league["teacher"] == "champion-3"
    maskable = Config(recipe="maskable_ppo", maskable_ppo={"opponents": "champion"})
    assert maskable.resolved()["maskable_ppo"]["opponents"] == ["champion-3"]


@pytest.mark.parametrize("given", ["run/config.toml", "mine.toml"])
@pytest.mark.parametrize(
    ("sample", "meant"),
    [("league_run_v1", ["champion-1"]), ("episodes_run_v2", ["champion-2", "level-3@champion-2"])],
)
def test_an_old_run_goes_on_against_the_players_that_it_had(sample, meant, given, tmp_path):
    run = shutil.copytree(SAMPLES / sample, tmp_path / "run")
    text = (run / "config.toml").read_text().replace('"novice"', '"champion"')
    for file in (run / "config.toml", tmp_path / "mine.toml"):
        file.write_text(text)
    for iterations in (5, 6):
        train(load_config(given, [f"league.iterations={iterations}"]), run, resume=True)
        assert stored(run)["league"]["outsiders"] == meant


@pytest.fixture
def idea(tmp_path):
    """A folder with a config, all that it names, and its run."""
    folder = tmp_path / "idea"
    shutil.copy(ROOT / "tests/support/networks.py", folder / "nets.py")
    shutil.copy(POLICY, folder / "old.onnx")
    config = tiny_config(width=64, iterations=1, stages=[]).to_toml().replace("novice", "old.onnx")
    (folder / "idea.toml").write_text('network = "nets.py:OnFeatures"\n' + config)
    train(load_config(folder / "idea.toml"), folder / "runs" / "first")
    return folder


@pytest.mark.parametrize("config", ["runs/first/config.toml", "idea.toml"])
@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_run_resumes_wherever_its_project_is_taken(carry, config, idea, tmp_path):
    carry(idea, new := tmp_path / "elsewhere")
    train(load_config(new / config, ["league.iterations=2"]), new / "runs/first", resume=True)
    assert stored(new / "runs/first")["league"]["iterations"] == 2


def test_a_run_resumes_when_its_folder_moves_alone_but_not_against_another_file(idea, tmp_path):
    run = shutil.move(idea / "runs/first", tmp_path / "alone")
    train(load_config(run / "config.toml", ["league.iterations=2"]), run, resume=True)
    shutil.copy(SAMPLES / "policy_v2.onnx", "old.onnx")
    with pytest.raises(InputError, match=r"outsiders\[0\] .* cannot change"):
        train(load_config(run / "config.toml", ["league.outsiders=['old.onnx']"]), run, resume=True)
