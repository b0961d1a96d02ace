"""`tapisserie serve`: a game in the browser."""

import argparse
import socket
import sys
from contextlib import suppress

import uvicorn

from tapisserie_cli.agents import load_agents
from tapisserie_cli.game_flags import add_game_flags, game_options
from tapisserie_cli.hosting.advisers import checked_source, warm_up
from tapisserie_cli.hosting.coach import JUDGE
from tapisserie_cli.hosting.saves import default_folder
from tapisserie_cli.web.app import make_app
from tapisserie_cli.web.guard import is_loopback
from tapisserie_cli.web.lobby import MAX_NEW_GAMES, Lobby
from tapisserie_cli.web.offer import Offer
from tapisserie_env.utils.arguments import MAX_SEED, whole_number
from tapisserie_env.utils.errors import InputError, quoted
from tapisserie_env.utils.files import user_path

MAX_CONNECTIONS = 128
SHUTDOWN_SECONDS = 3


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
    offer = Offer(game_options(arguments), arguments.policy)
    load_agents([arguments.hint, *arguments.policy])
    for policy in arguments.policy:
        checked_source(policy, offer.options())
    hint = None if arguments.hint is None else checked_source(arguments.hint, offer.options())
    lobby = Lobby(arguments.saves or default_folder(), arguments.seed, hint)
    config = uvicorn.Config(
        make_app(lobby, offer, arguments.host),
        log_level="warning",
        ws="none",
        proxy_headers=False,
        server_header=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    with _listen(arguments.host, arguments.port) as listener, suppress(KeyboardInterrupt):
        warm_up([JUDGE])
        _announce(*listener.getsockname()[:2])
        uvicorn.Server(config).run(sockets=[listener])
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


def _announce(address: str, port: int) -> None:
    if not is_loopback(address):
        print("Whoever can reach this address can open and play your games.", file=sys.stderr)
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    host = f"[{host}]" if ":" in host else host
    print(f"Play at http://{host}:{port}/ (Ctrl-C stops; games are saved)", flush=True)
