"""What people put in torch modules trains, resumes and exports, or is refused by its cause."""

import runpy
import threading
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn

from support import networks
from support.networks import Flat, Recurrent, SizedForItsTask, WithAValue
from support.paths import ROOT
from support.stored_moves import positions
from support.tiny_runs import SHORT_GAME, at_iteration, fail, flat_weights, outcome, tiny_config
from tapisserie_env import BatchEnv, InputError
from tapisserie_policies import load_policy
from tapisserie_policies.arena import evaluate
from tapisserie_training.actor_critic import ActorCritic, SeatStates
from tapisserie_training.config import Config
from tapisserie_training.graph import GraphNetwork
from tapisserie_training.modules import NetworkPolicy
from tapisserie_training.pretrained import load_actor
from tapisserie_training.recipes import train

RECURRENT = ROOT / "examples" / "recurrent.py"


class Everything(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("lowest", torch.tensor(torch.finfo(torch.float32).min))
        self.register_buffer("never", torch.full((372,), -torch.inf))
        self.register_buffer("flags", torch.ones(372, dtype=torch.bool))
        self.register_buffer("passing", torch.ones(1), persistent=False)
        self.frozen = nn.Parameter(torch.tensor([-torch.inf, 1]), requires_grad=False)
        self.columns = nn.Parameter(torch.arange(16), requires_grad=False)
        self.temperature, self.unused = nn.Parameter(torch.tensor(1.0)), nn.Linear(2, 2)
        self.precise = nn.Parameter(torch.ones(4, dtype=torch.float64))
        self.words, self.sparse = nn.Embedding(16656, 4), nn.Embedding(16, 4, sparse=True)
        self.mix = nn.Sequential(nn.Conv1d(16, 2, 1), nn.Flatten(), nn.LayerNorm(8))
        self.first, self.tied, self.last = nn.Linear(8, 8), nn.Linear(8, 8), nn.Linear(8, 372)
        self.tied.weight = self.first.weight

    def forward(self, observation, action_mask):
        words = self.words(observation[:, self.columns].long() + 16 * self.columns)
        hidden = self.mix((words + self.sparse(self.columns)) * self.precise.float())
        logits = self.last(self.tied(self.first(hidden))) * self.temperature * self.frozen[1]
        logits = torch.where(self.flags, logits * self.passing, self.never)
        return torch.where(action_mask != 0, logits, self.lowest)


def compiled():
    return torch.compile(Flat(), backend="eager")


def remembering():
    return runpy.run_path(str(RECURRENT))["Remembering"]()


@pytest.mark.parametrize("make", [Everything, WithAValue, Recurrent, remembering, compiled])
def test_it_learns_in_place_and_resumes_exactly(make, tmp_path, no_export):
    def seeded():
        torch.manual_seed(0)
        return make()

    config, whole = tiny_config(opponents=["self", "snapshots"], snapshots=5), seeded()
    train(config, tmp_path / "whole", network=whole)
    assert (flat_weights(whole) != flat_weights(seeded())).sum() > 100
    with pytest.raises(ArithmeticError):
        train(config, tmp_path / "run", False, at_iteration(3, fail), seeded())
    train(None, tmp_path / "run", resume=True, network=make())
    assert outcome(tmp_path / "run") == outcome(tmp_path / "whole")


@pytest.mark.parametrize(
    "make", [SizedForItsTask, compiled, pytest.param(Everything, marks=pytest.mark.slow)]
)
def test_its_file_plays_as_its_last_weights_do(make, tmp_path):
    policy = load_policy(train(tiny_config(), tmp_path, network=make()), **SHORT_GAME)
    twin, seen = (
        NetworkPolicy(load_actor(tmp_path, make()), policy.options),
        positions(**SHORT_GAME),
    )
    expected = twin.probabilities_batch(*seen)
    assert policy.probabilities_batch(*seen) == pytest.approx(expected, abs=1e-3)
    with pytest.raises(InputError, match="give one as network"):
        load_actor(tmp_path)


def test_a_config_names_a_module_and_its_run_remembers_that(tmp_path, no_export):
    named = {"network": f"{networks.__file__}:Flat", "network_arguments": {"inputs": 7}}
    train(tiny_config(**named, decisions=1), tmp_path)
    train(Config(decisions=100), tmp_path, resume=True)
    assert load_actor(tmp_path, Flat(7)).layers[0].in_features == 7
    with pytest.raises(InputError, match=r"layers.0.weight is \(4, 20\) here and \(4, 7\) there"):
        load_actor(tmp_path, Flat())
    with pytest.raises(InputError, match="unexpected keyword argument 'size'"):
        train(tiny_config(**named | {"network_arguments": {"size": 7}}), tmp_path / "other")


def test_a_loaded_actor_is_as_sharp_after_training_as_before(tmp_path, no_export):
    train(tiny_config(decisions=1), tmp_path / "first", network=Flat())
    actor, seen = load_actor(tmp_path / "first", Flat()), torch.ones(1, 20)
    before = actor(seen, None)
    train(tiny_config(learning_rate=0), tmp_path / "second", network=actor)
    assert torch.equal(actor(seen, None), before)
    assert {line["kl"] for line in outcome(tmp_path / "second")[2]} == {0}


class Noisy(Flat):
    def forward(self, observation, action_mask):
        return super().forward(observation, action_mask) + torch.rand(len(observation), 372)


class WithExtraState(Flat):
    def get_extra_state(self):
        return {"steps": 3}


class Untraceable(Flat):
    def forward(self, observation, action_mask):
        return super().forward(observation, action_mask) * (2 if observation.sum() > 0 else 1)


def with_a_lock():
    network = Flat()
    network.lock = threading.Lock()
    return network


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (partial(Flat, middle=nn.Dropout), "as dropout and batch normalisation do"),
        (partial(Flat, middle=partial(nn.BatchNorm1d, 4)), "by the rest of its batch"),
        (Noisy, "by chance"),
        (partial(SizedForItsTask, 3), "fails on compact observations.*shapes cannot be multiplied"),
        (partial(nn.Linear, 1, 1), 'reads = "graph"'),
        (lambda: Flat().requires_grad_(False), "no weights to train"),
        (with_a_lock, "cannot be copied"),
        (WithExtraState, "_extra_state is no plain tensor"),
        (Untraceable, "cannot be exported"),
        (lambda: Flat, "an instance of torch.nn.Module"),
    ],
    ids=range(10),
)
def test_what_cannot_work_is_refused_before_the_run_has_a_folder(make, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        train(tiny_config(), tmp_path / "run", network=make())
    assert not (tmp_path / "run").exists()


def test_a_module_in_eval_mode_trains_in_it(tmp_path, no_export):
    network = Flat(middle=nn.Dropout).eval()
    train(tiny_config(learning_rate=0), tmp_path, network=network)
    assert not network.training


def test_each_seat_has_a_state_of_its_own_for_one_game_and_a_replay_finds_it_again():
    env, network = BatchEnv(3, **SHORT_GAME | {"max_turns": 4}), Recurrent()
    step, model = env.reset(seed=0), ActorCritic(network, env.options, True)
    states, alone, before = SeatStates(model, env), {}, []
    states.begin_rollout()
    for _ in range(20):
        movers, seen = step.to_act, torch.from_numpy(step.observation)
        before.append(states.of(movers))
        keys = [*enumerate(movers)]
        expected = torch.stack([alone.get(key, network.first) for key in keys])
        torch.testing.assert_close(before[-1], expected)
        after = network(seen, None, before[-1])[1].detach()
        step = env.step(env.sample_actions())
        states.move_on(movers, after, ended := step.terminated | step.truncated)
        alone |= dict(zip(keys, after, strict=True))
        alone = {key: state for key, state in alone.items() if not ended[key[0]]}
    replayed = states.replayed(torch.tensor([19, 2, 11]), torch.tensor([2, 0, 2]))
    torch.testing.assert_close(replayed, torch.stack([before[19][2], before[2][0], before[11][2]]))
    replayed.sum().backward()
    assert network.cell.weight_hh.grad.any()


def test_our_network_is_the_critic_only_of_a_module_without_a_value():
    options, kinds = BatchEnv(1).options, (Flat, WithAValue, GraphNetwork)
    critics = [ActorCritic(make(), options, True).critic for make in kinds]
    assert [type(each) for each in critics] == [GraphNetwork, type(None), type(None)]


@pytest.mark.slow  # torch's own exporter takes half a minute over our network
def test_the_recurrent_example_exports_its_lstms_pair_as_one_state(tmp_path):
    config = tiny_config(task="memory", game={}, network=f"{RECURRENT}:Remembering")
    policy, now = load_policy(train(config, tmp_path)), BatchEnv(4, task="memory").reset(seed=0)
    state = np.tile(policy.initial_state(), (4, 1))
    assert state.shape == (4, 2 * 55 * 4)
    blank, other = (
        policy.probabilities_batch(now.observation, now.action_mask, each)
        for each in (state, state + 1)
    )
    assert (blank != other).any()
    assert evaluate(tmp_path, "random", task="mini", games=2, max_turns=20).replaced == 0
