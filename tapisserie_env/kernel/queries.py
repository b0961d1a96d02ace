"""Questions about a game that change nothing."""

from tapisserie_env.jit.decorators import compiled
from tapisserie_env.kernel.cards import episode_count
from tapisserie_env.kernel.state import NOBODY, SEATS, Game, Rules


@compiled
def seats(players: int) -> range:
    """`range(players)`. Told how short it is, the compiler does not vectorise it, at a loss."""
    return range(min(players, SEATS))


@compiled
def seat_after(rules: Rules, seat: int, places: int) -> int:
    """The seat so many places on, at most once round the table."""
    seat += places
    return seat - rules.players if seat >= rules.players else seat


@compiled
def opponent_seat(rules: Rules, game: Game, opponent: int) -> int:
    return seat_after(rules, game.to_act, opponent + 1)


@compiled
def opponents_with_cards(rules: Rules, game: Game) -> int:
    """A bit for each opponent of the seat to act who holds a card."""
    found = 0
    for opponent in seats(rules.players - 1):
        found |= (game.cards[opponent_seat(rules, game, opponent)] != 0) << opponent
    return found


@compiled
def places_on_table(rules: Rules, game: Game) -> int:
    episodes = game.open
    for seat in seats(rules.players):
        episodes &= ~game.places[seat]
    return episodes


@compiled
def opponents_places(rules: Rules, game: Game) -> int:
    return game.open & ~places_on_table(rules, game) & ~game.places[game.to_act]


@compiled
def cards_to_ask(game: Game) -> int:
    return game.places[game.to_act] & ~game.cards[game.to_act]


@compiled
def leader_has_won(rules: Rules, game: Game) -> bool:
    """Rules 6 and 8."""
    if game.leader == NOBODY:
        return False
    rival = 0
    for seat in seats(rules.players):
        if seat != game.leader:
            rival = max(rival, episode_count(game.laid[seat]))
    lead, still_open = episode_count(game.laid[game.leader]), episode_count(game.open)
    return lead_wins(lead, rival, still_open, rules.episodes_to_win)


@compiled
def lead_wins(lead: int, rival: int, still_open: int, episodes_to_win: int) -> bool:
    """The same from counts of episodes: the leader's, and its nearest rival's. Python calls it."""
    return 0 < episodes_to_win <= lead or rival + still_open <= lead
