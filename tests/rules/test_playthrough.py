"""What `tapisserie_v0` must keep: the game that a seed gives, and the bytes that a policy reads.

A failure here means a new version of the environment. To write the stored game again, run
`python -m rules.test_playthrough` in tests/.
"""

import hashlib

import pytest

from support.paths import SAMPLES
from support.refereeing import eager_game
from tapisserie_env.board import load_board
from tapisserie_env.deck import load_deck

PLAYTHROUGH = SAMPLES / "playthrough_v0.txt"
SEED, OPTIONS = 17, {"players": 3, "episodes": 3, "hand_size": 3, "reward": "episodes"}
PINNED_GAMES = [
    {"players": 2, "episodes": 4, "episodes_to_win": 2, "draw_needs_place": True},
    {"players": 4},
    {"players": 6, "episodes": 3, "crow_victim": "self", "exact_roll": False},
]
DIGESTS = {
    "memory": "28bc9d97a4520dc9",
    "no memory": "853ed3a9c23b3778",
    "state": "d71eec969928520c",
}


def event_line(event):
    """Spelled out here, so that a change of the product's wording is no change of rules."""
    board, deck = load_board(), load_deck()
    names = {
        "other": lambda seat: f"seat {seat}",
        "die": str,
        "square": lambda square: f"{board.label(square)} ({square})",
        "card": lambda card: f"{deck.place(card // 5, 'en')} {card % 5}",
        "episode": lambda episode: deck.place(episode, "en"),
    }
    values = event._asdict()
    details = [name(values[key]) for key, name in names.items() if values[key] is not None]
    return f"seat {event.seat} {event.kind:5} {', '.join(details)}".rstrip()


def playthrough():
    lines, told, hands = [f"seed {SEED}, {OPTIONS}"], 0, None
    for env, position in eager_game(SEED, 1000, **OPTIONS):
        by_seat = [env.history(seat)[told:] for seat in range(OPTIONS["players"])]
        told += len(by_seat[0])
        for versions in zip(*by_seat, strict=True):
            fullest = max(versions, key=lambda event: event.card is not None)
            lines.append(event_line(fullest))
        if hands != (hands := position["hands"]):
            lines.append(f"       hands {hands}")
        if any(env.rewards.values()):
            lines.append(f"       rewards {list(env.rewards.values())}")
        lines.append(f"       {position['phase']}: {len(env.view(position['to_act']).legal)} legal")
    return "\n".join(lines) + "\n"


def digest_of(what):
    digest = hashlib.sha256()
    for options in PINNED_GAMES:
        for env, _ in eager_game(0, 250, memory=what == "memory", **options):
            seen = (array for agent in env.agents for array in env.observe(agent).values())
            digest.update(b"".join([env.state()] if what == "state" else seen))
    return digest.hexdigest()[:16]


def test_the_playthrough_is_unchanged():
    assert playthrough() == PLAYTHROUGH.read_text(encoding="utf-8")


@pytest.mark.parametrize("what", DIGESTS)
def test_observations_are_unchanged(what):
    assert digest_of(what) == DIGESTS[what]


if __name__ == "__main__":
    PLAYTHROUGH.write_text(playthrough(), encoding="utf-8")
    print({what: digest_of(what) for what in DIGESTS})
