"""Positions as JSON-ready dicts: writing one, and reading one back with every check."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from tapisserie_env.board.plans import plan_of
from tapisserie_env.core.bit_sets import bit_set, card_list, episode_list, episode_set
from tapisserie_env.core.games import Games
from tapisserie_env.core.position_lists import number_list, sized_list
from tapisserie_env.core.position_memory import read_memory, write_memory
from tapisserie_env.core.view import seat_view
from tapisserie_env.kernel import entries
from tapisserie_env.kernel.cards import CARDS, EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.state import FACES, NOBODY, PILE
from tapisserie_env.layout import ENV_VERSION, PHASES, check_env_version
from tapisserie_env.options import OPTION_NAMES, Options, read_piece, split_keywords
from tapisserie_env.utils.arguments import MAX_SEED, flag, one_of, whole_number
from tapisserie_env.utils.errors import InputError, quoted, unknown_key

FORMAT = 1
_REQUIRED = (
    *("format", "options", "to_act", "phase", "die", "target", "turn", "positions", "skips"),
    *("hands", "pile", "places", "taken", "laid", "leader", "winner"),
)
_OPTIONAL = ("env", "board", "extra_rolls", "memory", "rng")


def snapshot(games: Games, row: int, memory: bool = True) -> dict[str, Any]:
    """The whole of a game, every secret included."""
    game, public = games.records[row], seat_view(games, row, None)
    return {
        "format": FORMAT,
        "env": ENV_VERSION,
        "options": games.options.to_json(),
        **({"board": {"text": public.options.board.text}} if games.options.mazes else {}),
        "to_act": public.to_act,
        "phase": public.phase,
        "die": public.die,
        "target": public.target,
        "turn": public.turn,
        **({"extra_rolls": int(game["extra_rolls"])} if game["extra_rolls"] else {}),
        "positions": list(public.positions),
        "skips": list(public.skips),
        "hands": [card_list(hand) for hand in game["cards"][: games.options.players]],
        "pile": card_list(game["cards"][PILE]),
        "places": list(public.places),
        "taken": [list(taken) for taken in public.taken],
        "laid": [list(laid) for laid in public.laid],
        "leader": public.leader,
        "winner": public.winner,
        **({"memory": write_memory(games, row)} if memory else {}),
        "rng": f"{int(game['rng']):016x}",  # as text, since many JSON readers round large numbers
    }


def restore(games: Games, row: int, position: object) -> None:
    """Continue a game from `position`, or raise InputError and leave it as it was."""
    given = _known_keys(position)
    _same_options(given["options"], games.options)
    draft = Games(1, games.options)
    game = draft.records[0]
    _read_turn(game, given, games.options)
    _read_board(draft, given.get("board"))
    _read_episodes(game, given, games.options)
    _read_cards(game, given, games.options)
    game["rng"] = games.records[row]["rng"] if given.get("rng") is None else _rng(given["rng"])
    remembers = given.get("memory") is not None
    if remembers:
        read_memory(draft, given["memory"])
    _check_ending(draft, has_won=entries.finish_position(draft.rules_array, draft.data, remembers))
    games.data[row] = draft.data[0]


def _known_keys(position: object) -> Mapping[str, Any]:
    if not isinstance(position, Mapping):
        raise InputError(f"a position is a dict, as snapshot() gives, not {quoted(position)}")
    version = position.get("format", FORMAT)
    if type(version) is not int or version != FORMAT:
        raise InputError(f"the position has format {quoted(version)}; this release reads {FORMAT}")
    check_env_version(position, "the position")
    for key in position:
        if key not in _REQUIRED + _OPTIONAL:
            raise unknown_key(str(key), _REQUIRED + _OPTIONAL, what="position key")
    if missing := [key for key in _REQUIRED if key not in position]:
        raise InputError(f"the position lacks {', '.join(missing)}")
    return position


def _same_options(given: object, ours: Options) -> None:
    if not isinstance(given, Mapping) or not all(isinstance(key, str) for key in given):
        raise InputError(f"options must be a dict of the game's options, not {quoted(given)}")
    # Our hand size may not suit their table, and it is the table that the message should name.
    theirs, _ = split_keywords(ours.keywords() | {"hand_size": None} | dict(given))
    brought = {"board"} if theirs.mazes else ()  # the first maze, which is nothing to name
    for name in OPTION_NAMES:
        if name in given and name not in brought and getattr(theirs, name) != getattr(ours, name):
            raise InputError(
                f"the position has {name}={getattr(theirs, name)!r} and this game has "
                f"{getattr(ours, name)!r}: make the environment with the position's options"
            )


def _read_board(draft: Games, written: object) -> None:
    """It may be any maze of the right size: one that was sampled has no seed to check."""
    options = draft.options
    if written is None and not options.mazes:
        return
    if not isinstance(written, dict):  # a position may come from anyone, so it names no file
        raise InputError(
            f'a game on mazes needs its board, as {{"text": ...}}, not {quoted(written)}'
        )
    board, (rows, columns) = read_piece("board", written), options.maze_size
    if not options.mazes:
        if board != options.board:
            raise InputError("the position has another board than this game")
    elif not board.fills((rows, columns)):
        raise InputError(f"the position's board must fill {rows} rows of {columns}, as mazes do")
    else:
        draft.put_on_mazes(draft.rows, plan_of(board))


def _seat(value: object, name: str, options: Options) -> int:
    return NOBODY if value is None else whole_number(value, name, 0, options.players - 1)


def _read_turn(game: Any, given: Mapping[str, Any], options: Options) -> None:
    players = options.players
    phase = one_of(given["phase"], "phase", PHASES)
    game["phase"] = PHASES.index(phase)
    game["to_act"] = whole_number(given["to_act"], "to_act", 0, players - 1)
    if phase == "move":
        game["die"] = whole_number(given["die"], "die", 1, FACES)
    elif given["die"] is not None:
        game["die"] = whole_number(given["die"], "die", 0, FACES)
    game["turn"] = whole_number(given["turn"], "turn", 0, options.max_turns)
    extra_rolls = given.get("extra_rolls", 0)
    game["extra_rolls"] = whole_number(extra_rolls, "extra_rolls", 0, options.max_extra_rolls)
    game["target"] = _seat(given["target"], "target", options)
    if (game["target"] != NOBODY) != (phase == "send_where") or game["target"] == game["to_act"]:
        raise InputError("target must be an opponent in phase 'send_where', and null in any other")
    for seat, square in enumerate(sized_list(given["positions"], "positions", players)):
        game["square"][seat] = whole_number(square, f"positions[{seat}]", 0, options.board.size - 1)
    for seat, skips in enumerate(sized_list(given["skips"], "skips", players)):
        written = bool(skips) if type(skips) is int and skips in (0, 1) else skips
        game["skips"][seat] = flag(written, f"skips[{seat}]")


def _read_episodes(game: Any, given: Mapping[str, Any], options: Options) -> None:
    in_play = episode_set(options.episodes)
    for name in ("taken", "laid"):
        for seat, listed in enumerate(sized_list(given[name], name, options.players)):
            episodes = episode_set(number_list(listed, f"{name}[{seat}]", EPISODES))
            if strays := episode_list(episodes & ~in_play):
                raise InputError(f"{name}[{seat}] has episode {strays[0]}, which is not in play")
            game[name][seat] = episodes

    game["open"] = in_play
    for seat in range(options.players):
        if twice := episode_list(game["laid"][seat] & ~game["open"]):
            raise InputError(f"laid has episode {twice[0]} for two seats")
        if never := episode_list(game["laid"][seat] & ~game["taken"][seat]):
            raise InputError(f"seat {seat} has laid episode {never[0]}, but taken[{seat}] lacks it")
        game["open"] &= ~game["laid"][seat]

    for episode, value in enumerate(sized_list(given["places"], "places", EPISODES)):
        holder, place = _seat(value, f"places[{episode}]", options), episode_set([episode])
        if holder == NOBODY:
            continue
        if not place & game["open"]:
            raise InputError(f"places[{episode}] must be null: that episode is laid or not in play")
        if not place & game["taken"][holder]:
            raise InputError(f"seat {holder} holds place card {episode}; taken[{holder}] lacks it")
        game["places"][holder] |= place

    game["leader"] = _seat(given["leader"], "leader", options)
    game["winner"] = _seat(given["winner"], "winner", options)
    counts = [len(episode_list(laid)) for laid in game["laid"]]
    leaders = [seat for seat, count in enumerate(counts) if count == max(counts) > 0]
    if game["leader"] not in (leaders or [NOBODY]):
        raise InputError(f"leader must be {' or '.join(map(str, leaders)) or 'null'}, given laid")


def _read_cards(game: Any, given: Mapping[str, Any], options: Options) -> None:
    hands = sized_list(given["hands"], "hands", options.players)
    held = {seat: number_list(hand, f"hands[{seat}]", CARDS) for seat, hand in enumerate(hands)}
    held[PILE] = number_list(given["pile"], "pile", CARDS)
    copies = Counter(card for cards in held.values() for card in cards)
    in_play = set(card_list(game["open"]))
    for card in range(CARDS):
        if copies[card] > 1:
            raise InputError(f"card {card} is in two places among the hands and the pile")
        if copies[card] and card not in in_play:
            episode = card // EPISODE_SIZE
            raise InputError(f"card {card} is of episode {episode}, which is laid or not in play")
        if not copies[card] and card in in_play:
            raise InputError(f"card {card} is missing: it is in no hand, nor in the pile")
    for holder, cards in held.items():
        game["cards"][holder] = bit_set(cards)


def _rng(value: object) -> int:
    if (
        isinstance(value, str)
        and len(value) == 16
        and set(value.lower()) <= set("0123456789abcdef")
    ):
        return int(value, 16)
    return whole_number(value, "rng, unless it is 16 hexadecimal digits,", 0, MAX_SEED)


def _check_ending(draft: Games, has_won: bool) -> None:
    view = seat_view(draft, 0, None)
    is_stalled = draft.records["extra_rolls"][0] == draft.options.max_extra_rolls
    is_truncated = is_stalled or view.turn == draft.options.max_turns
    if has_won and (view.winner != view.leader or view.phase != "over"):
        raise InputError(f"seat {view.leader} has won: it must be the winner, and the phase 'over'")
    if not has_won and view.winner is not None:
        raise InputError("winner must be null: nobody has laid enough episodes to win")
    if not has_won and is_truncated != (view.phase == "over"):
        raise InputError(
            "with no winner, the phase is 'over' exactly when turn is max_turns, "
            "or extra_rolls is max_extra_rolls"
        )
    if view.phase == "crow" and draft.options.crow_victim == "self":
        raise InputError("there is no phase 'crow' with crow_victim='self'")
    if view.phase != "over" and not draft.observe_one(0, view.to_act)["action_mask"].any():
        raise InputError(f"seat {view.to_act} has no legal action in phase {view.phase!r}")
