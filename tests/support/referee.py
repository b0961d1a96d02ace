"""A second reading of the rules, in plain Python, that shares no code with the product.

The referee works on positions as `snapshot()` gives them. It has no dice: it reads each chance
outcome from the position that the env claims comes next, and objects if that could not happen.
"""

from collections import Counter
from functools import cache

DEFAULTS = {
    "players": 4,
    "episodes": 11,
    "episodes_to_win": None,
    "hand_size": None,
    "exact_roll": True,
    "draw_needs_place": False,
    "crow_victim": "opponent",
    "max_turns": 5000,
    "max_extra_rolls": 1000,
    "reward": "win",
}
SINGLE = ("to_act", "phase", "die", "target", "turn", "leader", "winner")
FLAT = ("positions", "skips", "pile", "places")
NESTED = ("hands", "taken", "laid")


def open_facts(position):
    """A copy of the keys that the rules speak of: all but format, options, memory and rng."""
    return {
        **{key: position[key] for key in SINGLE},
        "extra_rolls": position.get("extra_rolls", 0),
        **{key: list(position[key]) for key in FLAT},
        **{key: [list(row) for row in position[key]] for key in NESTED},
    }


def cards_of(episode):
    return range(5 * episode, 5 * episode + 5)


class Maze:
    """A drawn board: names stand four characters apart on every other line."""

    def __init__(self, drawing):
        lines = drawing.splitlines()
        corners = [
            (y, x)
            for y in range(0, len(lines), 2)
            for x in range(0, len(lines[y]), 4)
            if lines[y][x : x + 3].isalnum()
        ]
        number = {corner: square for square, corner in enumerate(corners)}
        self.names = [lines[y][x : x + 3] for y, x in corners]
        self.doors = [set() for _ in corners]
        for (y, x), square in number.items():
            if lines[y][x + 3 : x + 4] == "-":
                self._join(square, number[y, x + 4])
            if y + 1 < len(lines) and lines[y + 1][x + 1 : x + 2] == "|":
                self._join(square, number[y + 2, x])
        self.ends = cache(self._ends)

    def _join(self, one, other):
        self.doors[one].add(other)
        self.doors[other].add(one)

    def _ends(self, square, die, exact):
        """Rule 4: the end squares of a roll, and whether a dead end cut every walk short."""
        walks, passed = [(square,)], set()
        for _ in range(die):
            longer = [(*w, step) for w in walks for step in self.doors[w[-1]] if step not in w]
            if not longer:
                break
            walks = longer
            passed |= {walk[-1] for walk in walks}
        ends = {walk[-1] for walk in walks} if exact else passed
        return sorted(ends), len(walks[0]) <= die


_maze_drawn = cache(Maze)


class Referee:
    """Follows one game at a time. `seen` counts the cases of the rules that came up."""

    def __init__(self, drawing, **options):
        self.maze = Maze(drawing)
        self.rules = {name: options.get(name, default) for name, default in DEFAULTS.items()}
        self.players = self.rules["players"]
        chosen = self.rules["episodes"]
        self.episodes = list(range(chosen)) if isinstance(chosen, int) else sorted(chosen)
        self.seen = Counter()

    def _take_board(self, claimed):
        """With `mazes`, a position has its own."""
        if "board" in claimed:
            self.maze = _maze_drawn(claimed["board"]["text"].removeprefix("format = 1\n"))

    def deal(self, claimed):
        """Rules 1, 2 and 7: check a game's first position, and follow it from there."""
        self._take_board(claimed)
        cards = [card for episode in self.episodes for card in cards_of(episode)]
        size = self.rules["hand_size"]
        size = min(7, len(cards) // self.players) if size is None else size
        dealt = [card for hand in claimed["hands"] for card in hand]
        assert [len(set(hand)) for hand in claimed["hands"]] == [size] * self.players
        assert len(set(dealt)) == len(dealt)
        assert set(dealt) <= set(cards)
        self.claimed = claimed
        self.to_act = self.turn = self.extra_rolls = 0
        self.target = self.leader = self.winner = None
        self.positions = [self.maze.names.index("STA")] * self.players
        self.skips = [False] * self.players
        self.hands = [sorted(hand) for hand in claimed["hands"]]
        self.pile = sorted(set(cards) - set(dealt))
        self.places = [None] * 11
        self.taken = [[] for _ in range(self.players)]
        self.laid = [[] for _ in range(self.players)]
        self._roll()

    def resume(self, position):
        self._take_board(position)
        vars(self).update(open_facts(position))

    def position(self):
        return open_facts(vars(self))

    def legal(self):
        """The ids of the legal actions, in rising order."""
        return sorted(self._action_id(choice) for choice in self._choices())

    def play(self, action, claimed):
        """Play a legal action, taking chance from `claimed`. Returns each seat's reward."""
        (choice,) = (choice for choice in self._choices() if self._action_id(choice) == action)
        self.claimed = claimed
        self.rewards = [0.0] * self.players
        decide = {
            "move": self._walk,
            "lion": self._land,
            "ask": self._ask,
            "crow": self._lose_card,
            "dog": self._return_place,
            "send_who": self._pick_target,
            "send_where": self._send,
        }
        before = [self._progress(seat) for seat in range(self.players)]
        decide[self.phase](*choice)
        if self.rules["reward"] == "progress":
            return [r + self._progress(s) - before[s] for s, r in enumerate(self.rewards)]
        return self.rewards

    def _progress(self, seat):
        gathering = set(self.taken[seat]).difference(*self.laid)
        cards = sum(2 if card // 5 in gathering else 1 for card in self.hands[seat])
        return (cards + len(gathering) + self.places.count(seat)) / 32 + len(self.laid[seat]) / 2

    # What may be chosen

    def _choices(self):
        squares = range(len(self.maze.names))
        match self.phase:
            case "move":
                return [(square,) for square in self._walks()[0]]
            case "lion":
                return [(square,) for square in squares if self.maze.names[square] != "LIO"]
            case "send_where":
                return [(square,) for square in squares]
            case "ask":
                return self._questions()
            case "crow":
                return [(seat,) for seat in self._opponents_with_cards()]
            case "send_who":
                return [(seat,) for seat in self._opponents()]
            case "dog":
                return [(episode,) for episode in self._rival_places()]
        assert self.phase == "over"
        return []

    def _action_id(self, choice):
        squares = len(self.maze.names)
        if self.phase in ("move", "lion", "send_where"):
            return choice[0]
        if self.phase == "dog":
            return squares + 5 * 55 + 5 + choice[0]
        opponent = (choice[0] - self.to_act - 1) % self.players
        if self.phase == "ask":
            return squares + 55 * opponent + choice[1]
        return squares + 5 * 55 + opponent

    def _walks(self):
        return self.maze.ends(self.positions[self.to_act], self.die, self.rules["exact_roll"])

    def _opponents(self):
        return [seat for seat in range(self.players) if seat != self.to_act]

    def _opponents_with_cards(self):
        return [seat for seat in self._opponents() if self.hands[seat]]

    def _rival_places(self):
        return [e for e, holder in enumerate(self.places) if holder not in (None, self.to_act)]

    def _questions(self):
        mine = [e for e, holder in enumerate(self.places) if holder == self.to_act]
        lacking = [c for e in mine for c in cards_of(e) if c not in self.hands[self.to_act]]
        return [(seat, card) for seat in self._opponents_with_cards() for card in lacking]

    def _held(self, episode):
        return [card for card in self.hands[self.to_act] if card in cards_of(episode)]

    def _open_episodes(self):
        return [e for e in self.episodes if not any(e in laid for laid in self.laid)]

    # Squares

    def _walk(self, square):
        if self._walks()[1]:
            self.seen["walk: cut short"] += 1
        self._land(square)

    def _land(self, square):
        self.positions[self.to_act] = square
        name = self.maze.names[square]
        if name[1:].isdigit():
            return {"P": self._place, "Z": self._zoom}[name[0]](int(name[1:]))
        return {
            "STA": lambda: self._end_turn("start"),
            "EXC": lambda: self._offer("ask", self._questions()),
            "DRW": self._draw,
            "CRN": lambda: self._play_again("crane"),
            "LIO": lambda: self._offer("lion", True),
            "CRW": self._crow,
            "WLF": self._wolf,
            "DG1": lambda: self._offer("dog", self._rival_places()),
            "DG2": lambda: self._offer("send_who", True),
        }[name]()

    def _offer(self, phase, any_choice):
        if not any_choice:
            return self._end_turn(f"{phase}: no choice")
        self.phase = phase
        self.seen[phase] += 1
        return None

    def _place(self, episode):
        if episode not in self._open_episodes():
            return self._end_turn("place: laid" if episode in self.episodes else "place: left out")
        if self.places[episode] is not None:
            return self._end_turn("place: not on the table")
        if not self._held(episode):
            return self._end_turn("place: no card")
        self.places[episode] = self.to_act
        self.taken[self.to_act] = sorted({*self.taken[self.to_act], episode})
        return self._end_turn("place: taken")

    def _zoom(self, episode):
        me = self.to_act
        if episode not in self._open_episodes():
            return self._end_turn("zoom: laid" if episode in self.episodes else "zoom: left out")
        if len(self._held(episode)) < 5:
            return self._end_turn("zoom: cards missing")
        if episode not in self.taken[me]:
            return self._end_turn("zoom: place never taken")
        case = "zoom: with the place" if self.places[episode] == me else "zoom: place lost"
        self.hands[me] = [card for card in self.hands[me] if card not in cards_of(episode)]
        self.places[episode] = None
        self.laid[me] = sorted([*self.laid[me], episode])
        if self.rules["reward"] == "episodes":
            self.rewards[me] += 0.1
        if self.leader is None or len(self.laid[me]) > len(self.laid[self.leader]):
            self.leader = me
        return self._win() if self._decided() else self._play_again(case)

    def _draw(self):
        me = self.to_act
        could_take_a_place = any(self.places[card // 5] is None for card in self.hands[me])
        if not self.pile:
            return self._end_turn("draw: empty pile")
        if self.rules["draw_needs_place"] and me not in self.places:
            if could_take_a_place:
                return self._end_turn("draw: needs a place")
            self.seen["draw: otherwise stuck"] += 1
        self._pass_card(self._chance_card(self.pile, self.claimed["hands"][me]), None, me)
        return self._end_turn("draw")

    def _crow(self):
        if self.rules["crow_victim"] == "opponent":
            return self._offer("crow", self._opponents_with_cards())
        if not self.hands[self.to_act]:
            return self._end_turn("crow: own hand empty")
        return self._lose_card(self.to_act)

    def _wolf(self):
        self.skips[self.to_act] = True
        self._end_turn("wolf")

    # Decisions

    def _ask(self, seat, card):
        if card not in self.hands[seat]:
            return self._end_turn("ask: miss")
        self._pass_card(card, seat, self.to_act)
        return self._play_again("ask: hit")

    def _lose_card(self, seat):
        self._pass_card(self._chance_card(self.hands[seat], self.claimed["pile"]), seat, None)
        self._end_turn("crow: own card" if seat == self.to_act else "crow: opponent's card")

    def _return_place(self, episode):
        self.places[episode] = None
        self._end_turn("dog: returned")

    def _pick_target(self, seat):
        self.target = seat
        self._offer("send_where", True)

    def _send(self, square):
        self.positions[self.target] = square
        self.target = None
        self._end_turn("sent")

    # Chance and the flow of play

    def _chance_card(self, source, claimed_destination):
        moved = set(source) & set(claimed_destination)
        assert len(moved) == 1, f"one card of {source} should have moved, not {moved}"
        return moved.pop()

    def _pass_card(self, card, giver, taker):
        """Move a card between seats; None is the pile."""
        source, destination = (self.pile if s is None else self.hands[s] for s in (giver, taker))
        source.remove(card)
        destination.append(card)
        destination.sort()

    def _roll(self):
        self.phase, self.die = "move", self.claimed["die"]
        assert self.die in range(1, 7)

    def _play_again(self, case):
        self.seen[case] += 1
        self.extra_rolls += 1
        if self.extra_rolls < self.rules["max_extra_rolls"]:
            return self._roll()
        self.phase = "over"
        self.seen["end: stalled"] += 1
        return None

    def _end_turn(self, case):
        self.seen[case] += 1
        self.turn += 1
        self.extra_rolls -= min(self.extra_rolls, 10)
        ending = self.to_act
        self.to_act = (ending + 1) % self.players
        while self.skips[self.to_act]:
            self.skips[self.to_act] = False
            self.to_act = (self.to_act + 1) % self.players
        if self.to_act == ending:
            self.seen["everyone else skipped"] += 1
        if self.turn < self.rules["max_turns"]:
            return self._roll()
        self.phase = "over"
        self.seen["end: truncated"] += 1
        return None

    def _decided(self):
        """Rules 6 and 8."""
        lead, still_open = len(self.laid[self.leader]), len(self._open_episodes())
        others = [len(laid) for seat, laid in enumerate(self.laid) if seat != self.leader]
        if max(others) + still_open <= lead:
            self.seen["end: tie to the leader" if max(others) == lead else "end: out of reach"] += 1
            return True
        if lead == self.rules["episodes_to_win"]:
            self.seen["end: agreed count"] += 1
            return True
        return False

    def _win(self):
        self.phase, self.winner = "over", self.leader
        loss = -1 / (self.players - 1) if self.rules["reward"] == "zero_sum" else 0
        for seat in range(self.players):
            self.rewards[seat] += 1 if seat == self.winner else loss
