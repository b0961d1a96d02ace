"""Training configs of format 1, which named a recipe: the league, or MaskablePPO."""

import warnings
from pathlib import Path
from typing import Any

from tapisserie_env.stored.releases import name_in_a_run
from tapisserie_env.utils.errors import InputError, printable, quoted

_KEPT = ("seed", "device", "processes", "network", "network_arguments", "init", "task", "decisions")
_RENAMED = {"outsiders": "fixed_opponents", "outsider_share": "fixed_opponent_share"}
_DEFAULTS: dict[str, dict[str, Any]] = {
    "league": {
        "iterations": 500,
        "tables": [{}],
        "steps": 32,
        "pool_share": 0.1,
        "pool_every": 100,
        "fixed_opponents": ["expert"],
        "fixed_opponent_share": 0.05,
    },
    "maskable_ppo": {"iterations": 100, "games": 256, "steps": 32, "opponents": ["expert"]},
}
_TABLE_GAMES = 128


def is_earlier_config(document: dict[str, Any]) -> bool:
    return "recipe" in document


def upgraded_config(document: dict[str, Any], path: Path) -> dict[str, Any]:
    """Its game, its budget and its opponents, with a warning that names the keys that are left."""
    is_a_runs = path.with_name("checkpoint.safetensors").exists() and path.name == "config.toml"
    try:
        settings, unused = _upgraded(document, is_a_runs)
    except (TypeError, AttributeError, LookupError, ArithmeticError) as error:
        raise InputError(
            f"it is no config of format 1, though it names a recipe: {error!r}"
        ) from None
    message = (
        f"{path} is for an earlier trainer, and these keys no longer apply: {', '.join(unused)}"
    )
    warnings.warn(printable(message), stacklevel=2)
    return settings


def _upgraded(document: dict[str, Any], is_a_runs: bool) -> tuple[dict[str, Any], list[str]]:
    if (recipe := str(document["recipe"]).lower()) not in _DEFAULTS:
        raise InputError(f"recipe must be league or maskable_ppo, not {quoted(recipe)}")
    written = {
        key.lower().replace("-", "_"): each for key, each in document.get(recipe, {}).items()
    }
    table = _DEFAULTS[recipe] | {_RENAMED.get(key, key): each for key, each in written.items()}
    settings = {key: document[key] for key in _KEPT if key in document}
    settings["game"], settings["steps"] = dict(document.get("game", {})), table["steps"]
    if recipe == "league":
        settings["games"] = sum(each.get("games", _TABLE_GAMES) for each in table["tables"])
        settings["game"] = _game_at(table["tables"][0], settings["game"])
        pool, fixed, names = (
            table["pool_share"],
            table["fixed_opponent_share"],
            table["fixed_opponents"],
        )
        settings["snapshots"] = table["iterations"] // table["pool_every"] if pool else 0
        shares = {"self": max(1 - pool - fixed, 0), "snapshots": pool * bool(settings["snapshots"])}
    else:
        settings["games"], shares, fixed, names = table["games"], {}, 1, table["opponents"]
    for name in names:
        meant = name_in_a_run(name, document) if is_a_runs else name
        shares[meant] = shares.get(meant, 0) + fixed / len(names)
    settings["opponents"] = {name: round(share, 6) for name, share in shares.items() if share}
    settings.setdefault("decisions", table["iterations"] * settings["games"] * table["steps"])

    unused = [key for key in document if key not in (*_KEPT, "game", "format", recipe)]
    unused += [
        f"{recipe}.{key}" for key in written if _RENAMED.get(key, key) not in _DEFAULTS[recipe]
    ]
    return settings, unused + ["league.tables after the first"] * (len(table.get("tables", ())) > 1)


def _game_at(table: dict[str, Any], shared: dict[str, Any]) -> dict[str, Any]:
    """A table's board or mazes replace whichever of the two `[game]` has."""
    own = dict(table.get("game", {}))
    if (mazes := table.get("mazes")) is not None:
        own["mazes"] = mazes.get("seeds", [0, 999_999])
        own["maze_size"] = [mazes.get("rows", 9), mazes.get("columns", 9)]
    replaced = ("mazes", "maze_size") if "board" in own else ("board",) if "mazes" in own else ()
    return {key: value for key, value in shared.items() if key not in replaced} | own
