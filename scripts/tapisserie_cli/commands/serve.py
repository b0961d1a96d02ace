"""`tapisserie serve`: a game in the browser."""

import argparse
import socket
from contextlib import suppress

from tapisserie_cli.agents import load_agents
from tapisserie_cli.game_flags import add_game_flags, game_keywords, table_options
from tapisserie_cli.hosting.advisers import checked_source, warm_up
from tapisserie_cli.hosting.coach import JUDGE
from tapisserie_cli.hosting.saves import default_folder
from tapisserie_cli.web.app import make_app
from tapisserie_cli.web.links import links
from tapisserie_cli.web.lobby import MAX_NEW_GAMES, Lobby
from tapisserie_cli.web.offer import Offer
from tapisserie_cli.web.server import make_server
from tapisserie_env.utils.arguments import MAX_SEED, whole_number
from tapisserie_env.utils.errors import InputError, quoted
from tapisserie_env.utils.files import user_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The page's set-up starts with these game options: by default, a duel."
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="the address to listen on (default: %(default)s, this machine only)",
    )
    parser.add_argument(
        "--port", type=int, default=8066, help="0 picks a free one (default: %(default)s)"
    )
    parser.add_argument(
        "--policy",
        action="append",
        default=[],
        metavar="POLICY",
        help="also offer this policy, by name, file or FILE.py:NAME, as a player; may be repeated",
    )
    parser.add_argument(
        "--hint", metavar="POLICY", help="who ranks the moves of a hint (default: champion)"
    )
    parser.add_argument(
        "--seed",
        type=int,
        help="fix the first game's deal and dice; later games count on from it (default: secret)",
    )
    parser.add_argument(
        "--saves", type=user_path, metavar="FOLDER", help="where games are saved (default: yours)"
    )
    add_game_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.seed is not None:
        whole_number(arguments.seed, "--seed", 0, MAX_SEED - MAX_NEW_GAMES)
    game = game_keywords(arguments)
    offer = Offer(table_options(game), arguments.policy, game.get("task"))
    load_agents([arguments.hint, *arguments.policy])
    for policy in arguments.policy:
        checked_source(policy, offer.options())
    hint = None if arguments.hint is None else checked_source(arguments.hint, offer.options())
    lobby = Lobby(arguments.saves or default_folder(), arguments.seed, hint)
    with _listen(arguments.host, arguments.port) as listener, suppress(KeyboardInterrupt):
        address, port = listener.getsockname()[:2]
        app = make_app(lobby, offer, address, name=arguments.host)
        warm_up([JUDGE])
        _announce(address, port, app.state.secret)
        make_server(app).run(sockets=[listener])
    return 0


def _listen(host: str, port: int) -> socket.socket:
    whole_number(port, "--port", 0, 65535)
    if not host:  # the socket library would take it for every network
        raise InputError("--host is empty: give an address, such as 127.0.0.1")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"cannot listen on {quoted(host)}, port {port}: {error.strerror}. "
            "Check --host, or let --port 0 pick a free port"
        ) from None
    # Connections inherit this. Without it each small answer waits for a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _announce(address: str, port: int, secret: str | None) -> None:
    first, *others = links(address, port, secret)
    lines = [f"Play at {first} (Ctrl-C stops; games are saved)"]
    lines += [f"  or at {link}" for link in others]
    if secret:
        lines.append("Whoever has the link can open, play and delete your games.")
    print("\n".join(lines), flush=True)
