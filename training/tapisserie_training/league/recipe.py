"""The self-play league: each iteration collects rollouts, learns from them and renews the pool."""

import copy
import threading
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from tapisserie_env.envs.policy_adapter import PolicyAdapter
from tapisserie_env.options import Options
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.arena import Schedule, play_match
from tapisserie_policies.loader import build_policy
from tapisserie_training.architectures.policy import NetworkPolicy
from tapisserie_training.config import Config
from tapisserie_training.config.league import LeagueSettings, ramp
from tapisserie_training.export import policy_bytes
from tapisserie_training.league.gradients import Objective
from tapisserie_training.league.grounds import Ground, Players, ground_of, players_by_ground
from tapisserie_training.league.learner import Learner
from tapisserie_training.league.old_checkpoints import regrouped
from tapisserie_training.league.rollout import RolloutPlan
from tapisserie_training.league.shard import (
    LEARNER,
    SavedGame,
    Shard,
    games_in_json,
    games_in_tensors,
    new_shard,
)
from tapisserie_training.league.team import Team, check_helpers
from tapisserie_training.league.valuation import Valuation
from tapisserie_training.pretrained import Pretrained
from tapisserie_training.run.checkpoints import read_checkpoint, save_checkpoint
from tapisserie_training.run.devices import pick_device
from tapisserie_training.run.folder import RunFolder
from tapisserie_training.run.helpers import Helper, helper_processes
from tapisserie_training.run.logs import Log, MetricsLog, TensorBoardLog, best_effort, game_measures
from tapisserie_training.run.loop import OnIteration, run
from tapisserie_training.workers import TaskRunner, task_runner

EVALUATION_SEED = 2**62  # apart from training's seeds, and from those that people type
FEATURED_FOR = 100  # iterations; few snapshots play at once, so each gets a batch worth running


class League:
    """All that a run is between two iterations. Chance follows from the seed and the iteration."""

    settings: LeagueSettings  # these four are of the stage in force
    game_options: list[Options]
    shards: list[Shard]
    players: dict[Ground, Players]

    def __init__(self, config: Config, network: nn.Module | None = None) -> None:
        self.config, self.options = config, config.game_options()[0]
        self.map_tasks, self.helpers = TaskRunner(), list[Helper]()
        self.learner = Learner(config, pick_device(config.device), network)
        self._is_ours = network is None and config.network is None
        self._rehearse()
        self._begin_stage(0)
        self.snapshots: dict[int, nn.Module] = {}
        self.iteration = self.decisions = 0
        self.seconds = 0.0

    @property
    def progress(self) -> float:
        if self.settings.minutes is None:
            return self.iteration / self.settings.iterations
        return self.seconds / (60 * self.settings.minutes)

    @property
    def ramp_progress(self) -> float:
        league = self.config.league
        return self.progress if league.budget is None else league.ramp_progress(self.iteration)

    def advance(self, stop: threading.Event) -> dict[str, float]:
        shards, tensors = copy.deepcopy((self.shards, self.learner.tensors()))
        try:
            measures, every = self.iterate(self.map_tasks), self.settings.evaluate_every
        except Exception:  # undo the half that was done, so that the run can be saved as it was
            self.shards = shards
            self.learner.load_tensors(tensors)
            raise
        if every and self.iteration % every == 0:
            with best_effort("an evaluation"):
                measures |= self.evaluate(stop)
        return measures

    def open_logs(self, folder: RunFolder) -> list[Log]:
        return [
            MetricsLog(folder.metrics, folder.curves, self.iteration),
            TensorBoardLog(folder.tensorboard, self.iteration),
        ]

    def start_from(self, weights: Pretrained) -> None:
        self.learner.start_from(weights)

    def result(self) -> tuple[nn.Module, dict[str, Any]]:
        length = {"iterations": self.iteration, "decisions": self.decisions}
        own = {} if self._is_ours else {"network": type(self.learner.actor).__qualname__}
        untrained = self.learner.architecture.untrained_chances(self.config, self.iteration)
        player = self.learner.player(untrained)
        return player, {**length, "seconds": round(self.seconds), **own}

    def iterate(self, map_tasks: TaskRunner) -> dict[str, float]:
        if any(stage.after == self.iteration for stage in self.config.league.stages):
            self._begin_stage(self.iteration)
        started = time.perf_counter()
        self._seat_players()
        plan = self._plan()
        team = Team(self._objective(plan.cloning), map_tasks, self.helpers[: len(self.shards) - 1])
        self.shards, counts = team.collect(plan, self.shards)
        collected = time.perf_counter()

        measures = self.learner.learn(team.gradients, self.ramp_progress)
        self.iteration += 1
        self._renew_pool()
        learned = time.perf_counter()

        self.decisions += counts["decisions"]
        self.seconds += learned - started
        measures |= {
            "decisions": self.decisions,
            "seconds": self.seconds,
            "speed/decisions_per_second": counts["decisions"] / (learned - started),
            "speed/collecting_seconds": collected - started,
            "speed/learning_seconds": learned - collected,
        }
        names = [
            f"{n}: {t.players} players, {len(t.episodes)} episodes"
            for n, t in enumerate(self.game_options)
        ]
        return measures | game_measures(counts, names)

    def evaluate(self, stop: threading.Event | None = None) -> dict[str, float]:
        """The policy among `expert`, in games that leave the run alone, unless `stop` is set."""

        def heed(_finished: int) -> None:
            if stop is not None and stop.is_set():
                raise InterruptedError

        options = self.game_options[0]
        sides = NetworkPolicy(self.learner.player(), options), build_policy("expert", options)
        policy, expert = (PolicyAdapter(side, options) for side in sides)
        schedule = Schedule(self.settings.evaluation_games, EVALUATION_SEED, progress=heed)
        try:
            result = play_match(policy, [expert], schedule)
        except InterruptedError:
            return {}
        rates = {f"evaluation/{key}": getattr(result, key) for key in ("win_rate", "low", "high")}
        return rates | {"evaluation/truncated": result.truncated / result.games}

    def save(self, path: Path) -> None:
        parts = self.learner.tensors()
        parts |= {f"past_{age}": network.state_dict() for age, network in self.snapshots.items()}
        parts |= {f"shard_{shard.number}": shard.tensors() for shard in self.shards}
        facts = {
            "iteration": self.iteration,
            "decisions": self.decisions,
            "seconds": self.seconds,
            "past_selves": list(self.snapshots),
        }
        config = self.config
        save_checkpoint(
            path, parts, facts, config.resolved(), config.files(), self.learner.constants()
        )

    def load(self, path: Path) -> None:
        parts, header = read_checkpoint(path)
        try:
            facts = header["facts"]
            self._begin_stage(last := max(facts["iteration"] - 1, 0))
            self.learner.load_tensors(parts)
            for age in facts["past_selves"]:
                self.snapshots[age] = self.learner.frozen_copy()
                self.snapshots[age].load_state_dict(parts[f"past_{age}"])
            saved: Sequence[Iterable[SavedGame]] = [
                games_in_json(facts["shards"][number])
                if "shards" in facts
                else games_in_tensors(parts[f"shard_{number}"])
                for number in range(len(self.shards))
            ]
            if header["format"] <= 2:
                saved = regrouped(saved, self.settings, self.config.seed, last)
            for shard, games in zip(self.shards, saved, strict=True):
                shard.load(games)
            known = {
                *self.snapshots,
                *range(LEARNER - len(self.settings.fixed_opponents), LEARNER + 1),
            }
            if not self._in_play() <= known:
                raise InputError("a game has an opponent that the run lacks")
            self.iteration, self.decisions = int(facts["iteration"]), int(facts["decisions"])
            self.seconds = float(facts["seconds"])
        except (LookupError, TypeError, ValueError, RuntimeError, OSError, EOFError) as error:
            raise InputError(f"{path} is not a checkpoint of this config: {error}") from None

    def _begin_stage(self, iteration: int) -> None:
        config = self.config
        self.settings = self.learner.settings = config.league.at(iteration)
        self.game_options = config.game_options(iteration)
        self.shards, self.players = [], {}
        for number in range(self.settings.shards):
            words = [config.seed, number, 0, 0, iteration] if iteration else [config.seed, number]
            rng = np.random.default_rng(words)
            self.shards.append(new_shard(number, self.game_options, self.settings, rng))

    def _seat_players(self) -> None:
        """Again only for a new stage, or when the teacher leaves."""
        is_taught = self._is_cloning or self.settings.guidance > 0
        if {bool(each.teacher) for each in self.players.values()} != {is_taught}:
            self.players = players_by_ground(
                self.game_options, self.settings, self.learner.interface, is_taught
            )

    @property
    def _is_cloning(self) -> bool:
        return self.iteration < self.settings.imitation_iterations and self.config.init is None

    def _rehearse(self) -> None:
        """Refuse now what would fail in a later stage, or at the export."""
        config, interface = self.config, self.learner.interface
        starts = (0, *(stage.after for stage in config.league.stages))
        tables = [options for start in starts for options in config.game_options(start)]
        if not interface.plays_any_board and any(
            ground_of(each) != self.options.board for each in tables
        ):
            raise InputError(
                "a network that reads observations has a logit for each square of one board: "
                "train on one board, or let the network read features or the graph"
            )
        for here in players_by_ground(tables, config.league, interface, is_taught=True).values():
            reads_alike = here.teacher and here.teacher.memory in (None, interface.memory)
            if not reads_alike and any(stage.guidance for stage in config.league.by_stage()):
                raise InputError(
                    f"guidance needs a teacher that reads memory={interface.memory}, "
                    "as the network does"
                )
        if not self._is_ours:
            policy_bytes(self.learner.player(), self.options)

    def _plan(self) -> RolloutPlan:
        pool, featured = self._pool(), None
        if pool:
            period = self.iteration // FEATURED_FOR
            featured = int(np.random.default_rng([self.config.seed, period, 0, 2]).choice(pool))
        needed = self._in_play() | {featured}
        lay_reward = ramp(self.settings.lay_reward, self.ramp_progress)
        return RolloutPlan(
            settings=self.settings,
            seed=self.config.seed,
            iteration=self.iteration,
            critic_trust=ramp(self.settings.critic_trust, self.ramp_progress),
            architecture=self.learner.architecture,
            actor=self.learner.actor,
            interface=self.learner.interface,
            valuation=Valuation(self.learner.critic_ema, self.settings, lay_reward),
            snapshots={age: net for age, net in self.snapshots.items() if age in needed},
            featured=featured,
            players=self.players,
            cloning=self._is_cloning,
        )

    def _objective(self, cloning: bool) -> Objective:
        guides = self.players.items() if self.settings.guidance else ()
        return Objective(
            architecture=self.learner.architecture,
            actor=self.learner.actor,
            critic=self.learner.critic,
            settings=self.settings,
            views={ground: here.view for ground, here in self.players.items()},
            progress=self.ramp_progress,
            cloning=cloning,
            critic_only=self.iteration < self.settings.critic_warmup,
            guidance=self.settings.guidance_at(self.iteration),
            teachers={ground: here.teacher for ground, here in guides if here.teacher},
        )

    def _pool(self) -> list[int]:
        return sorted(self.snapshots)[-self.settings.pool_size :]

    def _in_play(self) -> set[int | None]:
        return {opponent for shard in self.shards for opponent in shard.opponent.tolist()}

    def _renew_pool(self) -> None:
        """A snapshot that leaves the pool still finishes its games."""
        if self.settings.pool_share and self.iteration % self.settings.pool_every == 0:
            self.snapshots[self.iteration] = self.learner.frozen_copy()
        kept = self._in_play() | set(self._pool())
        self.snapshots = {age: net for age, net in self.snapshots.items() if age in kept}


def train_league(
    config: Config,
    out: Path,
    resume: bool = False,
    on_iteration: OnIteration = None,
    network: nn.Module | None = None,
) -> None:
    league = League(config, network)  # first, so that a wrong opponent starts no cluster
    folder, first_critic = RunFolder(out), config.league.critic_init
    if first_critic is not None and not (resume and folder.checkpoint.exists()):
        league.learner.start_critic_from(Pretrained.read(first_critic))
    with (
        task_runner(config.ray) as league.map_tasks,
        helper_processes(config.processes - 1, config.threads) as league.helpers,
    ):
        check_helpers(league.helpers, league.learner.actor)
        run(league, config, folder, resume, on_iteration)
