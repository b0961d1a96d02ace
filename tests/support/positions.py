"""Written positions, and a table that is played in the game's own words."""

import numpy as np

from support.drawings import BUILT_IN
from support.referee import Maze, open_facts
from tapisserie_env import tapisserie_v0

BOSHAM, BEAURAIN, ROUEN, MONT, DINAN, BAYEUX, WESTMINSTER, DIVES, PEVENSEY, HASTINGS, SENLAC = (
    range(11)
)
START, EXCHANGE, DRAW, CRANE, LION = "STA", "EXC", "DRW", "CRN", "LIO"
CROW, WOLF, DOG, TWO_DOGS = "CRW", "WLF", "DG1", "DG2"
PHASES = ("move", "lion", "ask", "crow", "dog", "send_who", "send_where", "over")
MAZE = Maze(BUILT_IN)


def place(episode):
    return f"P{episode:02}"


def zoom(episode):
    return f"Z{episode:02}"


def square(name):
    """The first square of that name on the built-in board."""
    return MAZE.names.index(name)


def card(episode, index=0):
    return 5 * episode + index


def cards(episode, count=5):
    """The first cards of an episode; by default, all."""
    return [card(episode, index) for index in range(count)]


def position(env, hands=None, places=None, taken=None, laid=None, **facts):
    """A position with no memory or rng. The dicts go by seat, but `places` by episode.

    Cards that are not mentioned lie in the pile; who holds or laid an episode took its place.
    """
    hands, places, taken, laid = (table or {} for table in (hands, places, taken, laid))
    options = env.unwrapped.options
    seats = range(options.players)
    gone = {c for hand in hands.values() for c in hand}
    gone |= {c for episodes in laid.values() for e in episodes for c in cards(e)}
    held = {seat: [e for e in places if places[e] == seat] for seat in seats}
    return {
        "format": 1,
        "options": options.to_json(),
        "to_act": 0,
        "phase": "move",
        "die": 1,
        "target": None,
        "turn": 0,
        "positions": [options.board.start for _ in seats],
        "skips": [False for _ in seats],
        "hands": [sorted(hands.get(seat, [])) for seat in seats],
        "pile": [c for e in options.episodes for c in cards(e) if c not in gone],
        "places": [places.get(episode) for episode in range(11)],
        "taken": [sorted({*taken.get(s, []), *laid.get(s, []), *held[s]}) for s in seats],
        "laid": [sorted(laid.get(seat, [])) for seat in seats],
        "leader": max(laid, key=lambda seat: len(laid[seat]), default=None),
        "winner": None,
    } | facts


class Table:
    """A game from a written position. Attributes read the position: `table.hands[0]`."""

    def __init__(self, options=None, seed=0, **facts):
        self.env = tapisserie_v0.env(**{"players": 3} | (options or {}))
        self.env.reset(seed=seed)
        self.env.unwrapped.restore(position(self.env, **facts))

    def __getattr__(self, key):
        return self.env.unwrapped.snapshot()[key]

    def facts(self):
        return open_facts(self.env.unwrapped.snapshot())

    def legal(self):
        return legal_actions(self.env)

    def approach(self, name, seat=None):
        """Put a seat (by default the one to act) a step from a square, with a roll of 1."""
        now = self.env.unwrapped.snapshot()
        now["to_act"] = self.to_act if seat is None else seat
        now["positions"][now["to_act"]] = min(MAZE.doors[square(name)])
        self.env.unwrapped.restore(now | {"phase": "move", "die": 1})
        return self

    def land_on(self, name, seat=None):
        return self.approach(name, seat).choose(name)

    def choose(self, name):
        return self._step(square(name))

    def ask(self, seat, wanted):
        return self._step(self.question(seat, wanted))

    def pick(self, seat):
        return self._step(self.opponent(seat))

    def put_back(self, episode):
        return self._step(self.place_card(episode))

    # Action ids are spelled out here, so that a change of the public numbering fails a test.

    def question(self, seat, wanted):
        return 81 + 55 * self._places_after(seat) + wanted

    def opponent(self, seat):
        return 356 + self._places_after(seat)

    def place_card(self, episode):
        return 361 + episode

    def _places_after(self, seat):
        return (seat - self.to_act - 1) % len(self.hands)

    def _step(self, action):
        self.env.step(action)
        return self


def legal_actions(env):
    return np.flatnonzero(env.observe(env.agent_selection)["action_mask"]).tolist()


def is_over(env):
    return env.terminations[env.agent_selection] or env.truncations[env.agent_selection]


def started(seed=0, **options):
    env = tapisserie_v0.env(**options)
    env.reset(seed=seed)
    return env


def play_randomly(env, rng, steps):
    """Play random legal actions, fewer than `steps` if the game ends. Returns them."""
    actions = []
    while len(actions) < steps and not is_over(env):
        actions.append(rng.choice(legal_actions(env)))
        env.step(actions[-1])
    return actions
