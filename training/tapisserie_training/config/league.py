"""The `[league]` table of a training config."""

import itertools
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from tapisserie_env.board.generator import check_maze_size
from tapisserie_env.mazes import TRAINING_SEEDS
from tapisserie_env.options import MAZE_OPTIONS, Options, make_options
from tapisserie_env.utils.errors import InputError
from tapisserie_env.utils.parsing import fold_keys
from tapisserie_policies.arena import MAX_GAMES
from tapisserie_training.config.section import AnyCase, Section

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, le=10**9)]
Ramp = Annotated[list[Annotated[float, Field(ge=0, le=10)]], Field(min_length=2, max_length=2)]
"""A setting's first and last value; it moves between them in a straight line."""

MAX_ROLLOUT = 2**23  # decisions; each takes about 4 KB until the iteration ends
STAGE_KEYS = (
    *("tables", "shards", "mixed_shards", "steps", "pool_share", "fixed_opponent_share"),
    *("discount", "gae_lambda", "lay_reward", "time_cost", "kept_share", "critic_trust"),
    *("learning_rate", "entropy", "clip", "minibatches", "guidance"),
)


class Mazes(Section):
    """The game's `mazes` and `maze_size`, as a table may write them."""

    seeds: Annotated[
        list[Annotated[int, Field(ge=0, lt=2**63)]], Field(min_length=2, max_length=2)
    ] = [
        TRAINING_SEEDS[0],
        TRAINING_SEEDS[-1],
    ]
    rows: int = 9
    columns: int = 9
    varied: Share = 0.0  # of them are redrawn, as people might draw a board
    at_once: Count = 8  # these two serve only to read a checkpoint of format 2
    iterations: Count = 100

    @model_validator(mode="after")
    def _can_be_made(self) -> Self:
        if self.seeds[0] > self.seeds[1]:
            raise InputError("seeds is the first seed, then the last")
        check_maze_size(self.rows, self.columns)
        return self


class GameSetting(Section):
    """So many games at once, under `[game]` with these options changed."""

    games: Annotated[int, Field(ge=1, le=100_000)] = 128
    game: dict[str, Any] = Field(default_factory=dict)
    discount: Share | None = None  # these two replace the league's, for these games
    time_cost: Share | None = None
    mazes: Mazes | None = None

    @model_validator(mode="after")
    def _has_one_source_of_boards(self) -> Self:
        if self.mazes and "board" in self.game:
            raise InputError("a table has a board or mazes, not both")
        if self.mazes and self.game.keys() & MAZE_OPTIONS:
            raise InputError("a table names its mazes once: in its game, or beside it")
        return self

    def options(self, shared: dict[str, Any]) -> Options:
        """Its board or its mazes replace whichever of the two `[game]` has."""
        own = dict(self.game)
        if mazes := self.mazes:
            own |= {"mazes": mazes.seeds, "maze_size": (mazes.rows, mazes.columns)}
        replaced = MAZE_OPTIONS if "board" in own else ("board",) if "mazes" in own else ()
        return make_options(**{key: shared[key] for key in shared if key not in replaced} | own)


class Stage(Section):
    """After so many iterations, these settings change and all games are dealt again."""

    after: Count
    change: dict[str, Any]
    restart: bool = False  # every ramp ends here, and begins again


class LeagueSettings(Section):
    """docs/training.md explains each."""

    iterations: Count = 500
    minutes: Annotated[float, Field(gt=0)] | None = None  # replaces `iterations`

    tables: Annotated[list[GameSetting], Field(min_length=1, max_length=64)] = [GameSetting()]
    shards: Annotated[int, Field(ge=1, le=4096)] = 1
    mixed_shards: bool = True
    steps: Annotated[int, Field(ge=1, le=4096)] = 32

    pool_share: Share = 0.1
    pool_size: Annotated[int, Field(ge=1, le=256)] = 8
    pool_every: Count = 100
    fixed_opponent_share: Share = 0.05
    fixed_opponents: Annotated[list[str], Field(min_length=1, max_length=64)] = ["expert"]
    critic_sees_fixed: bool = True
    imitation_iterations: Annotated[int, Field(ge=0)] = 0
    teacher: str = "expert"
    guidance: Annotated[float, Field(ge=0, le=100)] = 0.0
    guidance_half_life: Count = 50
    teacher_temperature: Annotated[float, Field(gt=0, le=100)] = 1.0
    critic_init: str | None = None
    critic_warmup: Annotated[int, Field(ge=0)] = 0

    critic_width: Annotated[int, Field(ge=4, le=2048)] = 64
    discount: Share = 0.999
    gae_lambda: Share = 0.85
    lay_reward: Ramp = [0.1, 0.1]
    time_cost: Share = 0.0
    cancel_dice: bool = True
    kept_share: Annotated[float, Field(gt=0, le=1)] = 0.5
    lookahead: Annotated[int, Field(ge=0, le=15)] = 0
    critic_trust: Ramp = [0.5, 0.5]

    optimiser: Annotated[Literal["adam", "soap"], AnyCase] = "adam"
    learning_rate: Ramp = [2e-3, 5e-5]
    entropy: Ramp = [0.02, 0.003]
    clip: Annotated[float, Field(gt=0, le=1)] = 0.2
    minibatches: Annotated[int, Field(ge=1, le=4096)] = 8
    bfloat16: bool = True
    weight_ema: Annotated[float, Field(ge=0, lt=1)] = 0.95
    inverse_temperature: Annotated[float, Field(gt=0, le=100)] = 3.0

    checkpoint_seconds: Annotated[float, Field(ge=0)] = 120
    evaluate_every: Annotated[int, Field(ge=0)] = 250
    evaluation_games: Annotated[int, Field(ge=1, le=MAX_GAMES)] = 200

    stages: Annotated[list[Stage], Field(max_length=32)] = []

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.pool_share + self.fixed_opponent_share > 1:
            raise InputError("pool_share and fixed_opponent_share add up to more than 1")
        if not all(any(self.games_of(shard)) for shard in (0, self.shards - 1)):
            raise InputError("there are more shards than games at any table")
        if self.rollout > MAX_ROLLOUT:
            raise InputError(f"games x steps is {self.rollout:,}: the limit is {MAX_ROLLOUT:,}")
        if any(early.after >= late.after for early, late in itertools.pairwise(self.stages)):
            raise InputError("stages must be listed in the order in which they begin")
        if self.minutes is not None and any(stage.restart for stage in self.stages):
            raise InputError("a stage with restart needs a budget in iterations, not minutes")
        for stage in self.stages:
            self.at(stage.after)
        return self

    @property
    def rollout(self) -> int:
        """The decisions of one iteration, by all seats."""
        return self.steps * sum(table.games for table in self.tables)

    @property
    def budget(self) -> int | None:
        """The iterations to do, unless the budget is in minutes."""
        return self.iterations if self.minutes is None else None

    def games_of(self, shard: int) -> list[int]:
        """How many it has at each table: a share of each, or the next games in their order."""
        sizes = [table.games for table in self.tables]
        if self.mixed_shards:
            return [len(range(shard, size, self.shards)) for size in sizes]
        first, last = (sum(sizes) * each // self.shards for each in (shard, shard + 1))
        spans = itertools.pairwise(itertools.accumulate(sizes, initial=0))
        return [len(range(max(start, first), min(stop, last))) for start, stop in spans]

    def by_stage(self) -> list["LeagueSettings"]:
        """The settings at the start, and from each stage on."""
        return [self.at(after) for after in (0, *(stage.after for stage in self.stages))]

    def plays_itself(self, iterations: int) -> bool:
        """Whether it does in any stage of so many iterations."""
        begun = (0, *(stage.after for stage in self.stages if stage.after < iterations))
        return any(self.at(start).fixed_opponent_share < 1 for start in begun)

    def ramp_progress(self, iteration: int) -> float:
        """From 0 at the start or a restart, to 1 at the next restart or the end."""
        restarts = [stage.after for stage in self.stages if stage.restart]
        start = max([0, *(after for after in restarts if after <= iteration)])
        end = min([self.iterations, *(after for after in restarts if after > iteration)])
        return (iteration - start) / (end - start) if iteration < end else 1.0

    def guidance_at(self, iteration: int) -> float:
        return float(self.guidance * 0.5 ** (iteration / self.guidance_half_life))

    def discount_and_time_cost(self, setting: int) -> tuple[float, float]:
        own = self.tables[setting]
        return (
            self.discount if own.discount is None else own.discount,
            self.time_cost if own.time_cost is None else own.time_cost,
        )

    def at(self, iteration: int) -> "LeagueSettings":
        """The settings in force once so many iterations are done."""
        settings = self.model_dump(exclude={"stages"})
        for stage in self.stages:
            if stage.after <= iteration:
                settings |= fold_keys(stage.change, STAGE_KEYS, what="setting of a stage")
        return LeagueSettings.model_validate(settings)


def ramp(ends: list[float], progress: float) -> float:
    return ends[0] + (ends[1] - ends[0]) * min(progress, 1.0)
