"""Finding a policy by name or path."""

import os
import re
from pathlib import Path
from typing import Any

from tapisserie_env.options import Options, split_keywords
from tapisserie_env.utils.errors import InputError, quoted, unknown_key
from tapisserie_env.utils.files import user_path
from tapisserie_policies.heuristic.policies import Expert, Novice, RandomPolicy
from tapisserie_policies.levels import LEVELS, NOISE, NoisyChampion
from tapisserie_policies.policy import Policy
from tapisserie_policies.shipped import CHAMPIONS, shipped_file

_SCRIPTS: dict[str, type[Policy]] = {"random": RandomPolicy, "novice": Novice, "expert": Expert}
NAMES = (*_SCRIPTS, *CHAMPIONS, "search", "master", *LEVELS)


def load_policy(
    name: str | os.PathLike[str], seed: int | None = 0, *, temperature: float = 1.0, **options: Any
) -> Policy:
    """The policy of that name (such as "novice", "expert", "champion" or "master") or file.

    `options` are the game's, where they are not the defaults. With `memory` among them, a policy
    that cannot read that observation is refused. Every failure is an InputError.
    """
    if not isinstance(name, str | os.PathLike):
        raise InputError(f"a policy is a name or a path, not {quoted(name)}")
    game, settings = split_keywords(options)
    policy = build_policy(name, game, seed, settings.memory if "memory" in options else None)
    policy.temperature = temperature
    return policy


def build_policy(
    name: str | os.PathLike[str], options: Options, seed: int | None = 0, memory: bool | None = None
) -> Policy:
    """The same, for options that are checked already. `memory` is what it must read."""
    word = _word(name)
    if word in _SCRIPTS:
        policy = _SCRIPTS[word](word, options, seed)
    elif word in LEVELS[:-1]:
        policy = NoisyChampion(word, options, seed, NOISE[LEVELS.index(word)])
    elif word in ("search", "master", LEVELS[-1]):
        from tapisserie_policies.search import Master, Search

        policy = (Search if word == "search" else Master)(word, options, seed)
    else:
        from tapisserie_policies.policy_file import PolicyFile

        policy = PolicyFile(_path_of(name, word), options, seed, word if word in NAMES else None)
    if memory is not None and policy.memory not in (None, memory):
        raise InputError(f"{policy.name} reads the observation of memory={policy.memory} only")
    return policy


def lasting_name(name: str | os.PathLike[str]) -> str:
    """What to store, so that the same policy loads from any working folder."""
    word = _word(name)
    return word if word in NAMES else str(user_path(name).absolute())


def _word(name: str | os.PathLike[str]) -> str | None:
    return name.strip().lower() if isinstance(name, str) else None


def _path_of(name: str | os.PathLike[str], word: str | None) -> Path:
    if word in CHAMPIONS:
        return shipped_file(CHAMPIONS[word])
    path = user_path(name)
    if (
        word is not None
        and re.fullmatch(r"[^\W\d_]+|(champion|level)-\d+", word)
        and not path.exists()
    ):
        raise unknown_key(name, NAMES, what="policy")
    return path / "policy.onnx" if (path / "policy.onnx").is_file() else path
