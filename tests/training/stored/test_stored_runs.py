"""The runs, configs and models of earlier releases play, plot, load and resume."""

import runpy
import shutil
import tomllib
import warnings

import numpy as np
import pytest
import safetensors.torch
import torch
from sb3_contrib import MaskablePPO

from support.games_in_play import positions as games_in_play
from support.games_in_play import seen_by_movers
from support.paths import SAMPLES
from support.stored_moves import MOVES, SHORT, positions
from support.tiny_runs import files_in, flat_weights, lines_of, tiny_config
from tapisserie_env import InputError
from tapisserie_env.options import make_options
from tapisserie_policies import load_policy
from tapisserie_policies.shipped import CHAMPIONS
from tapisserie_training.config import Config, load_config
from tapisserie_training.experiment import Experiment
from tapisserie_training.experiment.saved import read_saved
from tapisserie_training.experiment.seed_bands import read_bands
from tapisserie_training.export import export_policy
from tapisserie_training.modules import NetworkPolicy
from tapisserie_training.pretrained import load_actor
from tapisserie_training.recipes import train
from tapisserie_training.sb3 import GraphPolicy
from tapisserie_training.vec_env import TapisserieVecEnv

FINISHED = ["episodes_run_v2", "graph_run_v3", "experiment_v3", "experiment_finished_v3"]
FINISHED += ["sb3_experiment_v3"]
KILLED = ["league_run_v1", "league_run_v2", "maskable_run_v1", "maze_run_v2", "maze_run_v3"]
KILLED += ["experiment_killed_v3"]
PLACES = [f"{kind}{episode:02}" for episode in range(11) for kind in "PZ"]


def assert_plays_as(actor, policy, seen):
    expected = policy.probabilities_batch(*seen)
    found = NetworkPolicy(actor, policy.options).probabilities_batch(*seen)
    assert found == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(
    "source", ["Champion-1", "champion-2", *(SAMPLES / run for run in FINISHED)]
)
def test_an_actor_plays_as_its_file_does(source):
    assert_plays_as(load_actor(source), load_policy(source), positions(**SHORT))


@pytest.mark.parametrize(
    "others",
    [None, "EXC DRW", "LIO EXC DRW LIO CRN CRN DG1 DG2 CRW", "EXC " + "DRW " * 200],
    ids=["built in", "no lion, dog or crow", "two lions", "long"],
)
@pytest.mark.parametrize("name", CHAMPIONS[2:])
def test_a_champions_actor_plays_as_its_file_does_on_any_board(name, others, tmp_path):
    (tmp_path / "board.txt").write_text("-".join(["STA", *PLACES, *(others or "").split()]))
    game = {"board": tmp_path / "board.txt"} if others else {}
    seen = seen_by_movers(games_in_play(steps=100, every=50, players=3, **game))
    assert_plays_as(load_actor(name), load_policy(name, **game), seen)


def test_the_champions_actor_exports_as_the_champion(tmp_path):
    actor, champion, seen = load_actor("champion"), load_policy("champion"), positions(players=4)
    copy = load_policy(export_policy(actor, tmp_path / "copy.onnx"))
    assert_plays_as(actor, champion, seen)
    assert_plays_as(actor, copy, seen)
    expected = champion.move_chances_batch(*seen)
    np.testing.assert_allclose(copy.move_chances_batch(*seen), expected, atol=1e-4)


@pytest.mark.parametrize(
    "run",
    [
        "league_run_v1",
        *(pytest.param(run, marks=pytest.mark.slow) for run in KILLED[1:]),  # each is traced
    ],
)
def test_a_run_that_was_killed_before_it_wrote_a_policy_plays(run):
    with pytest.warns(UserWarning, match="unfinished"):
        policy = load_policy(SAMPLES / run)
    assert_plays_as(load_actor(SAMPLES / run), policy, positions(**SHORT))


@pytest.mark.parametrize("name", FINISHED + KILLED)
def test_a_run_goes_on_under_the_one_trainer_and_its_files_stay(name, tmp_path, no_export):
    run = shutil.copytree(SAMPLES / name, tmp_path / "run")
    files, saved, actor = files_in(run), read_saved(run), load_actor(run)
    logged = lines_of(run) if (run / "metrics.jsonl").exists() else []
    game = {} if saved.trainers_settings.keys() & {"task", "game"} else {"task": "mini"}
    small = {"games": 8, "steps": 12, "minibatches": 2, "ratings": 0}
    train(Config(**small, **game, learning_rate=0, decisions=saved.decisions + 1), run, resume=True)
    train(Config(decisions=read_saved(run).decisions + 1), run, resume=True)

    assert files_in(run).items() >= files.items()
    assert type(load_actor(run)) is type(actor)
    torch.testing.assert_close(flat_weights(load_actor(run)), flat_weights(actor))
    *earlier, first, second = lines_of(run)
    assert earlier == [line for line in logged if line["iteration"] <= saved.iteration]
    assert saved.decisions < first["decisions"] < second["decisions"] <= saved.decisions + 192
    assert read_bands([run], "decisions")[0].values.max() > saved.decisions


def test_an_earlier_run_is_refused_a_second_stage_before_it_trains(tmp_path):
    files = files_in(run := shutil.copytree(SAMPLES / "graph_run_v3", tmp_path / "run"))
    with pytest.raises(InputError, match="second stage: use it as init"):
        train(Config(then={"decisions": 1}), run, resume=True)
    assert files_in(run) == files


@pytest.mark.parametrize(
    ("name", "meant"),
    [("league_run_v1", ["champion-1"]), ("episodes_run_v2", ["champion-2", "level-3@champion-2"])],
)
def test_a_run_goes_on_against_the_players_that_it_had(name, meant, tmp_path):
    run = shutil.copytree(SAMPLES / name, tmp_path / "run")
    text = (run / "config.toml").read_text()
    (run / "config.toml").write_text(text.replace('"novice"', '"champion"'))
    with pytest.warns(UserWarning, match="no longer apply"):
        assert [*load_config(run / "config.toml").opponents][-len(meant) :] == meant


def test_the_runs_that_have_a_log_plot():
    runs = [
        SAMPLES / run for run in FINISHED + KILLED if (SAMPLES / run / "metrics.jsonl").exists()
    ]
    with warnings.catch_warnings(action="error"):
        assert sum(len(band.values) for band in read_bands(runs, None)) == len(runs) > 6


def test_the_script_of_a_run_resumes_it_with_the_network_that_it_had(tmp_path, no_export):
    run = shutil.copytree(SAMPLES / "experiment_killed_v3", tmp_path / "run")
    saved, names = read_saved(run), runpy.run_path(str(SAMPLES / "self_play_v3.py"))
    settings = names["Settings"](
        **saved.settings | {"decisions": saved.decisions + 512, "ratings": 0}
    )
    going = names["train"](settings, run, resume=True)
    assert going.decisions == saved.decisions + 512
    moved = flat_weights(going.network) - flat_weights(saved.actor())
    assert 0 < moved.abs().max() < 0.1
    going.close()


def test_hops_that_a_script_did_not_save_come_from_its_file_or_are_said_to_be_a_guess(tmp_path):
    run = shutil.copytree(SAMPLES / "sb3_experiment_v3", tmp_path / "run")
    assert load_actor(run).hops == 2
    (run / "policy.onnx").unlink()
    with pytest.warns(UserWarning, match="how many hops"):
        assert load_actor(run).hops == 3


def test_an_sb3_script_resumes_its_run_and_learns_on(tmp_path, no_export):
    run = shutil.copytree(SAMPLES / "sb3_experiment_v3", tmp_path / "run")
    saved, env = read_saved(run), TapisserieVecEnv(2, task="mini")
    model = MaskablePPO(GraphPolicy, env, n_steps=8, batch_size=16, n_epochs=1)
    with Experiment(run, model, saved.settings, resume=True, task="mini"):
        assert torch.equal(flat_weights(model.policy), before := flat_weights(saved.actor()))
        model.learn(16, reset_num_timesteps=False)
    assert model.num_timesteps == saved.decisions + 16
    assert not torch.equal(flat_weights(model.policy), before)


def test_a_model_that_was_saved_with_the_earlier_graph_policy_plays_the_same_moves():
    model = MaskablePPO.load(SAMPLES / "graph_policy_v3.zip")
    observations, masks = positions(**SHORT, observation="compact")
    moves = model.predict({"observation": observations, "action_mask": masks}, deterministic=True)
    assert moves[0].tolist() == MOVES["graph_policy_v3.zip"]


@pytest.mark.slow  # each is traced
@pytest.mark.parametrize("name", CHAMPIONS)
def test_a_copy_of_a_champion_that_has_not_learned_plays_as_it_does(name, tmp_path):
    config = tiny_config(init=name, learning_rate=0, sharpness=read_saved(name).sharpness)
    copy, seen = load_policy(train(config, tmp_path)), positions(players=4)
    expected = load_policy(name).probabilities_batch(*seen)
    np.testing.assert_allclose(copy.probabilities_batch(*seen), expected, atol=2e-3)


def test_garbled_tensors_of_format_1_are_named(tmp_path):
    file = shutil.copytree(SAMPLES / "league_run_v1", tmp_path / "run") / "checkpoint.safetensors"
    with safetensors.safe_open(file, "pt") as opened:
        header = opened.metadata()
    tensors = safetensors.torch.load(file.read_bytes())
    tensors["actor/summary.bias"][0] = 3e38
    file.write_bytes(safetensors.torch.save(tensors, header))
    with pytest.raises(InputError, match=r"safetensors is damaged: 'actor/summary\.bias'"):
        load_actor(file.parent)


CONFIGS = [path for path in sorted(SAMPLES.glob("configs_v1/*/*")) if "recipe" in path.read_text()]


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: f"{path.parent.name}, {path.stem}")
def test_a_config_opens_and_names_the_keys_that_no_longer_apply(path):
    written = tomllib.loads(path.read_text())
    with pytest.warns(UserWarning, match="no longer apply") as caught:
        config = load_config(path, ["seed=3"])
    section = written[written["recipe"]]
    for key in section.keys() & {"learning_rate", "entropy", "minutes", "stages"}:
        assert f"{written['recipe']}.{key}" in str(caught[0].message)
    game = written.get("game", {}) | section.get("tables", [{}])[0].get("game", {})
    assert (config.seed, config.options.players) == (3, make_options(**game).players)
