"""Several policies at one table, in every order: who wins, and who attacks whom."""

import io
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.envs.policy_adapter import PolicyAdapter
from tapisserie_env.jit.structs import Integers
from tapisserie_env.kernel.state import SEATS
from tapisserie_env.render.charts import label_of, new_figure
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.arena import (
    Player,
    Result,
    Schedule,
    adapters,
    caveats,
    mean_result,
    played_batches,
    summary,
)
from tapisserie_policies.evaluation.game_results import ATTACKS
from tapisserie_policies.evaluation.rated_game import rated_game
from tapisserie_policies.evaluation.several_runs import name_of

__all__ = ["MixedTable", "mixed_table"]


@dataclass(frozen=True)
class MixedTable:
    """The results of a mixed table. A policy with several seats wins if any of them does."""

    seats: dict[str, int]  #: by policy: how many seats it had
    results: dict[str, Result]  #: by policy
    attacks: dict[str, dict[str, dict[str, int]]]  #: [kind][by whom][on whom], in all the games

    def attacks_a_game(self, kind: str) -> NDArray[np.float64]:
        games = next(iter(self.results.values())).games
        counts = [[count / games for count in row.values()] for row in self.attacks[kind].values()]
        return np.array(counts)


def mixed_table(policies: Sequence[Player], **keywords: Any) -> MixedTable:
    """Give each of `policies` a seat, in a new order for each game. One may be listed twice.

    `keywords` are those of `evaluate`.
    """
    if isinstance(policies, str) or not 2 <= len(policies) <= SEATS:
        raise InputError(f"a table takes a list of 2 to {SEATS} policies")
    names, field = [*map(name_of, policies)], dict[str, Player]()
    for name, policy in zip(names, policies, strict=True):
        if field.setdefault(name, policy) != policy:
            raise InputError(f"two different policies are both called {name!r}")
    schedule = Schedule.taken_from(keywords)
    game = rated_game(policies, {"players": len(names)} | keywords)
    seated = adapters([*field.values()], game)
    return play_mixed_table(names, [seated], schedule)


def play_mixed_table(
    names: Sequence[str], fields: Sequence[Sequence[PolicyAdapter]], schedule: Schedule
) -> MixedTable:
    """`names` has one for each seat. Each field has one policy for each name, and is one run."""
    if (players := fields[0][0].options.players) != len(names):
        raise InputError(f"a mixed table needs a policy for each of the {players} players")
    distinct = list(dict.fromkeys(names))
    orders = np.array([*map(distinct.index, names)])[every_order(players)]
    runs = [list(played_batches(field, orders, schedule, counts_attacks=True)) for field in fields]
    counted: list[Any] = [tally.attacks for tallies in runs for tally in tallies]
    attacks = np.sum(counted, axis=0).tolist()
    return MixedTable(
        seats={name: names.count(name) for name in distinct},
        results={
            name: mean_result([summary(tallies, side) for tallies in runs])
            for side, name in enumerate(distinct)
        },
        attacks={
            kind: {
                by: dict(zip(distinct, row, strict=True))
                for by, row in zip(distinct, table, strict=True)
            }
            for kind, table in zip(ATTACKS, attacks, strict=True)
        },
    )


def every_order(players: int) -> Integers:
    """[game, seat]: which entry of the list sits there. Any part from the start is balanced.

    In each `players` games, every entry has every seat. In each `players - 1` times as many, every
    other entry sits at each distance from the first.
    """
    cycles = np.array([(1, *rest) for rest in itertools.permutations(range(2, players))])
    np.random.RandomState(0).shuffle(cycles[1:])  # whose numbers never change
    circles = [np.r_[0, np.roll(cycle, n)] for cycle in cycles for n in range(players - 1)]
    return np.array([np.roll(circle, seat) for circle in circles for seat in range(players)])


def plot(table: MixedTable, file_format: str = "png") -> bytes:
    """A picture of the win rates beside each kind of attack, as "png", "svg" or "pdf"."""
    count, results = len(table.results), table.results.values()
    figure = new_figure(5 + 2.6 * count, 2 + 0.5 * count)
    first, *others = figure.subplots(1, 1 + len(ATTACKS), sharey=True)
    first.hlines(range(count), [each.low for each in results], [each.high for each in results])
    first.plot([each.win_rate for each in results], range(count), "o")
    labels = [f"{row + 1}. {label_of(name)}" for row, name in enumerate(table.results)]
    first.set_yticks(range(count), labels, parse_math=False, usetex=False)
    first.set_title("Win rate")
    for axes, kind in zip(others, ATTACKS, strict=True):
        counts = table.attacks_a_game(kind)
        axes.imshow(counts, cmap="Reds", vmin=0, vmax=2 * counts.max() or 1, aspect="auto")
        for (row, column), each in np.ndenumerate(counts):
            axes.text(column, row, f"{each:.1f}", ha="center", va="center")
        axes.set_xticks(range(count), [str(number + 1) for number in range(count)])
        axes.set(title=f"{kind.capitalize()} a game", xlabel="on whom")
    figure.supxlabel(caveats([*results][:1]), fontsize="medium")
    picture = io.BytesIO()
    figure.savefig(picture, format=file_format, dpi=150)
    return picture.getvalue()
