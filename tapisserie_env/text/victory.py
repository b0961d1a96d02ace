"""Rules 6 and 8 in words: how a game is won, who is about to, and why it ended."""

import math
from collections.abc import Sequence

from tapisserie_env.core.view import SeatView
from tapisserie_env.options import Options
from tapisserie_env.text.words import say


def episodes_needed(options: Options) -> int:
    """Whoever is first to lay so many has won, whatever the others have."""
    half = math.ceil(len(options.episodes) / 2)
    return min(half, options.episodes_to_win or half)


def victory_text(options: Options, language: str) -> str:
    """How this game is won."""
    needed = episodes_needed(options)
    rule = say("victory.first_to", language, count=needed)
    fewer_may_do = options.players * (needed - 1) >= len(options.episodes)
    return f"{rule} {say('victory.or_fewer', language)}" if fewer_may_do else rule


def about_to_win(view: SeatView) -> list[int]:
    """The seats that would win by laying the next episode."""
    counts, left = [len(laid) for laid in view.laid], len(view.open_episodes) - 1

    def would_win(seat: int) -> bool:
        mine, rival = counts[seat] + 1, max(counts[:seat] + counts[seat + 1 :])
        would_lead = mine > rival
        return would_lead and (mine >= episodes_needed(view.options) or mine >= rival + left)

    return [] if view.phase == "over" else [s for s in range(len(counts)) if would_win(s)]


def standing_text(view: SeatView, names: Sequence[str], language: str) -> str:
    """One short sentence on what would end the game now."""
    seats = about_to_win(view)
    if not seats:
        return say("victory.first_to", language, count=episodes_needed(view.options))
    if len(seats) == len(names):
        return say("victory.next_wins", language)
    return say("victory.near", language, names=", ".join(names[seat] for seat in seats))


def ending_text(view: SeatView, names: Sequence[str], language: str) -> str:
    """Why a finished game ended."""
    if view.winner is None and view.turn < view.options.max_turns:
        return say("victory.stalled", language, name=names[view.to_act])
    if view.winner is None:
        return say("victory.stopped", language, count=view.options.max_turns)
    count, name = len(view.laid[view.winner]), names[view.winner]
    if count >= episodes_needed(view.options):
        return say("victory.reached", language, name=name, count=count)
    rival = max(len(laid) for seat, laid in enumerate(view.laid) if seat != view.winner)
    why = say("victory.out_of_reach", language, name=name, count=count)
    could_tie = rival + len(view.open_episodes) == count
    return f"{why} {say('victory.tie', language)}" if could_tie else why
