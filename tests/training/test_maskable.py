import os
import shutil
import signal
import time
import zipfile

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from support.paths import SAMPLES
from tapisserie_env import BatchEnv, InputError
from tapisserie_env.options import make_options
from tapisserie_policies.arena import evaluate
from tapisserie_training.architectures.policy import NetworkPolicy
from tapisserie_training.config import load_config
from tapisserie_training.run import loop
from tapisserie_training.run.checkpoints import load_checkpoint
from tapisserie_training.run.folder import RunFolder
from tapisserie_training.sb3.judging import _sample
from tapisserie_training.sb3.recipe import MaskableTrainer, train_maskable

SAMPLE = SAMPLES / "maskable_run_v1"
TINY = {"iterations": 4, "games": 8, "steps": 8, "minibatches": 2, "opponents": "random"}


def tiny(*overrides, **settings):
    table = [f"maskable_ppo.{key}={value}" for key, value in (TINY | settings).items()]
    return load_config("quick", [*table, "width=8", "game.max_turns=6", *overrides])


def logged(folder, name):
    events = EventAccumulator(str(folder.tensorboard)).Reload().Scalars(name)
    return [event.step for event in events], [event.value for event in events]


@pytest.fixture
def exports(monkeypatch):
    """Stands in for the export, which takes longer than these runs."""
    calls = []
    monkeypatch.setattr(loop, "write_policy_file", lambda *given: calls.append(given))
    return calls


def stop_after(iterations, stop, monkeypatch):
    advance = MaskableTrainer.advance

    def stopping(trainer, event):
        measures = advance(trainer, event)
        if trainer.iteration == iterations:
            monkeypatch.setattr(MaskableTrainer, "advance", advance)
            stop(trainer.model)
        return measures

    monkeypatch.setattr(MaskableTrainer, "advance", stopping)


def test_a_short_run_learns_to_beat_random_and_leaves_no_pickle(tmp_path, exports):
    game = ["game.episodes=2", "game.max_turns=200", "width=16"]
    train_maskable(tiny(*game, iterations=12, games=128, steps=16, minibatches=8), tmp_path)
    ((network, path, *_),) = exports
    assert path == tmp_path / "policy.onnx"

    assert (
        evaluate(
            NetworkPolicy(network, make_options()), "random", games=100, players=2, episodes=2
        ).low
        > 0.7
    )
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(zipfile.is_zipfile(path) or path.suffix == ".pkl" for path in files)


def test_ctrl_c_saves_and_a_resume_continues_optimiser_schedule_and_logs(
    tmp_path, monkeypatch, exports
):
    config, folder = tiny(learning_rate=[0.004, 0.0]), RunFolder(tmp_path)
    stop_after(2, lambda _: os.kill(os.getpid(), signal.SIGINT), monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        train_maskable(config, tmp_path)
    assert (load_checkpoint(folder.checkpoint)[1]["iterations"], exports) == (2, [])
    with pytest.raises(InputError, match="already holds a run"):
        train_maskable(config, tmp_path)

    time.sleep(1)  # TensorBoard orders its files by the second in their names
    train_maskable(config, tmp_path, resume=True)
    assert load_checkpoint(folder.checkpoint)[0]["optimiser"]["0.step"] == 4 * 2
    steps, rates = logged(folder, "train/learning_rate")
    assert steps == [64, 128, 192, 256]
    assert rates == pytest.approx([0.004, 0.003, 0.002, 0.001])
    assert exports[0][-1]["decisions"] == 256


def test_a_run_that_diverges_keeps_its_last_checkpoint(tmp_path, monkeypatch, exports):
    stop_after(2, lambda model: next(model.policy.parameters()).data.fill_(np.nan), monkeypatch)
    with pytest.raises(InputError, match="diverged"):
        train_maskable(tiny(checkpoint_seconds=0), tmp_path)
    assert load_checkpoint(RunFolder(tmp_path).checkpoint)[1]["iterations"] == 1


def test_a_seed_gives_one_run(tmp_path, exports):
    weights = []
    for index, seed in enumerate((1, 1, 2)):
        train_maskable(tiny(f"seed={seed}", iterations=2), tmp_path / str(index))
        parts, _ = load_checkpoint(RunFolder(tmp_path / str(index)).checkpoint)
        weights.append(torch.cat([tensor.flatten() for tensor in parts["policy"].values()]))
    assert weights[0].equal(weights[1])
    assert not weights[0].equal(weights[2])


def test_prediction_is_legal_even_without_the_masks_argument():
    model = MaskableTrainer(tiny()).model
    now = BatchEnv(200).reset(seed=0)
    actions, _ = model.predict({"observation": now.observation, "action_mask": now.action_mask})
    assert now.action_mask[np.arange(200), actions].all()


def test_sampling_follows_the_probabilities_and_never_takes_an_illegal_action():
    torch.manual_seed(0)
    logits = torch.tensor([-1e8, 0, -1e8, np.log(3), -1e8]).expand(4000, 5)
    counts = _sample(logits).bincount(minlength=5)
    assert counts[::2].tolist() == [0, 0, 0]
    assert counts[3] / 4000 == pytest.approx(0.75, abs=0.03)


def test_wrong_settings_are_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match="equal parts"):
        tiny(minibatches=7)
    with pytest.raises(InputError, match="the limit is"):
        tiny(games=100_000, steps=4096)
    with pytest.raises(InputError, match="did you mean 'expert'"):
        train_maskable(tiny(opponents="exprt"), tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_the_committed_run_of_format_1_goes_on(tmp_path, exports):
    run = RunFolder(shutil.copytree(SAMPLE, tmp_path / "run"))
    before = load_checkpoint(run.checkpoint)[0]
    train_maskable(load_config(run.config), run.path, resume=True)
    after = load_checkpoint(run.checkpoint)[0]
    assert all(after[part][name].equal(t) for part in before for name, t in before[part].items())
    train_maskable(load_config(run.config, ["maskable_ppo.iterations=3"]), run.path, resume=True)
    assert exports[-1][-1]["iterations"] == 3


def test_the_recipe_runs_the_features_that_the_config_names():
    for compiled in ("true", "false"):
        policy = MaskableTrainer(tiny(f"compiled_features={compiled}")).policy
        assert (policy.scorer._view is not None) == (compiled == "true")
