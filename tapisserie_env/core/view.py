"""What one seat may know of a game, as plain data for text, pictures and pages."""

from dataclasses import dataclass, replace

import numpy as np

from tapisserie_env.core.bit_sets import card_list, count_list, episode_list
from tapisserie_env.core.games import Games
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.state import NOBODY, PILE
from tapisserie_env.layout import PHASES
from tapisserie_env.options import Options

Numbers = tuple[int, ...]


@dataclass(frozen=True)
class SeatView:
    """What one seat may know of a position, as plain data.

    Seats are absolute. The fields from `may_hold` to `at_most` are the seat's notebook. For an
    onlooker, `seat` is None, and there is no hand, notebook or legal action.
    """

    options: Options  #: the rules in force, with the game's own board
    seat: int | None
    to_act: int
    phase: str  #: one of `PHASES`
    die: int
    target: int | None  #: the seat that the two dogs are sending, if any
    turn: int
    positions: Numbers  #: by seat: its square
    skips: tuple[bool, ...]  #: by seat: whether it will miss a turn
    hand_sizes: Numbers
    pile_size: int
    places: tuple[int | None, ...]  #: by episode: who holds its place card
    taken: tuple[Numbers, ...]  #: by seat: the episodes whose place card it has ever taken
    laid: tuple[Numbers, ...]  #: by seat: the episodes that it has laid
    open_episodes: Numbers
    leader: int | None
    winner: int | None
    hand: Numbers = ()  #: the seat's cards
    legal: Numbers = ()  #: its legal actions
    may_hold: tuple[Numbers, ...] = ()  #: by seat: the cards that it may hold
    may_be_in_pile: Numbers = ()
    at_least: tuple[Numbers, ...] = ()  #: by seat and episode: a lower bound on its cards
    at_most: tuple[Numbers, ...] = ()  #: an upper bound
    outcomes: Numbers = ()  # by square: the `Outcome` of stopping there


def seat_view(games: Games, row: int, seat: int | None) -> SeatView:
    game, players = games.records[row], games.options.players
    holders = {
        episode: holder
        for holder in range(players)
        for episode in episode_list(game["places"][holder])
    }
    public = SeatView(
        options=games.options_of(row),
        seat=seat,
        to_act=int(game["to_act"]),
        phase=PHASES[game["phase"]],
        die=int(game["die"]),
        target=_seat_or_none(game["target"]),
        turn=int(game["turn"]),
        positions=tuple(game["square"][:players].tolist()),
        skips=tuple(bool(skips) for skips in game["skips"][:players]),
        hand_sizes=tuple(int(hand).bit_count() for hand in game["cards"][:players]),
        pile_size=int(game["cards"][PILE]).bit_count(),
        places=tuple(holders.get(episode) for episode in range(EPISODES)),
        taken=tuple(tuple(episode_list(taken)) for taken in game["taken"][:players]),
        laid=tuple(tuple(episode_list(laid)) for laid in game["laid"][:players]),
        open_episodes=tuple(episode_list(game["open"])),
        leader=_seat_or_none(game["leader"]),
        winner=_seat_or_none(game["winner"]),
    )
    if seat is None:
        return public
    return replace(
        public,
        outcomes=games.outcomes(row, seat),
        hand=tuple(card_list(game["cards"][seat])),
        legal=tuple(np.flatnonzero(games.observe_one(row, seat)["action_mask"]).tolist()),
        may_hold=tuple(tuple(card_list(cards)) for cards in game["may_hold"][seat, :players]),
        may_be_in_pile=tuple(card_list(game["may_hold"][seat, PILE])),
        at_least=tuple(tuple(count_list(low)) for low in game["at_least"][seat, :players]),
        at_most=tuple(tuple(count_list(high)) for high in game["at_most"][seat, :players]),
    )


def _seat_or_none(seat: int) -> int | None:
    return None if seat == NOBODY else int(seat)
