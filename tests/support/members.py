"""An object of each kind whose members are public."""

import gymnasium

from support.paths import SAMPLES
from support.positions import started
from tapisserie_env import BatchEnv
from tapisserie_env.core.journal import SeatHistory
from tapisserie_env.openspiel import TapisserieGame
from tapisserie_policies import TextAgent, load_policy
from tapisserie_policies.arena import GameResult
from tapisserie_policies.protocols import PROTOCOLS
from tapisserie_policies.ratings import Tournament
from tapisserie_training.actor_critic import ActorCritic, SeatStates
from tapisserie_training.config import Config
from tapisserie_training.experiment import Experiment
from tapisserie_training.graph import GraphInput, GraphNetwork
from tapisserie_training.modules import NetworkPolicy
from tapisserie_training.opponents import Opponents
from tapisserie_training.sb3 import GraphPolicy
from tapisserie_training.tables import Tables
from tapisserie_training.team import Team


def member_owners(folder):
    env, batch = started(), BatchEnv(1, task="mini")
    step, space = batch.reset(), batch.observation_space
    network = GraphNetwork(1)
    model, run = ActorCritic(network, batch.options, True), Experiment(folder, network, {})
    run.close()
    return {
        "the AEC env": env,
        "its `actions`": env.actions,
        "a `BatchEnv`": batch,
        "a batch's step": step,
        "a `Graph`": batch.graph(),
        "a `Cell`": PROTOCOLS["standard-2"][0],
        "a `GraphInput`": GraphInput(step.observation, step.action_mask),
        "a `GraphPolicy`": GraphPolicy(space, batch.action_space, lambda _: 0.1),
        "an `Experiment`": run,
        "a `GraphNetwork`": network,
        "the compact view's space": space["observation"],
        "a single-agent view": gymnasium.make("Tapisserie-v0").unwrapped,
        "a `TapisserieGame`": TapisserieGame(),
        "an `Options`": env.options,
        "a `Board`": env.options.board,
        "a `Deck`": env.options.deck,
        "a `Policy`": load_policy("random"),
        "a `PolicyFile`": load_policy(SAMPLES / "policy_v1.onnx"),
        "a `TextAgent`": TextAgent(str),
        "an agent's history": SeatHistory(),
        "a `GameResult`": GameResult,
        "a `Tournament`": Tournament(2, (), {}),
        "a `Config`": Config(),
        "an `ActorCritic`": model,
        "`SeatStates`": SeatStates(model, batch),
        "`Opponents`": Opponents({"self": 1}, batch, NetworkPolicy(network, batch.options)),
        "`Tables`": Tables(Config(games=1), True, lambda env: env),
        "a `Team`": Team(),
    }
