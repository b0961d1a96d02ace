"""Finding a policy by name or path."""

import os
import re
import warnings
from pathlib import Path
from typing import Any

from tapisserie_env.options import Options, split_keywords
from tapisserie_env.policy_names import FIRST_SEARCH, fixed_name, plain_name
from tapisserie_env.utils.errors import InputError, printable, quoted, unknown_key
from tapisserie_env.utils.files import user_path
from tapisserie_env.utils.plugins import plugin
from tapisserie_policies.heuristic.policies import Expert, Novice, RandomPolicy
from tapisserie_policies.levels import LEVELS, NOISE, NoisyChampion
from tapisserie_policies.policy import Policy
from tapisserie_policies.shipped import CHAMPIONS, shipped_file

POLICY = "policy.onnx"  # in a run's folder
RESUMED = "resumed"  # inside a run's folder: where a second stage, or an old run, goes on
_SCRIPTS: dict[str, type[Policy]] = {"random": RandomPolicy, "novice": Novice, "expert": Expert}
_NOISY = {
    fixed_name(level, network): (noise, network)
    for network, noises in NOISE.items()
    for level, noise in zip(LEVELS[:-1], noises, strict=True)
}
_SEARCHES = [fixed_name(name, network) for network in NOISE for name in ("search", "master")]
_PLAYED_BY = {
    **{fixed_name(LEVELS[-1], network): network for network in NOISE},
    "level-15@champion-2": "master@champion-2",
    FIRST_SEARCH: fixed_name("search"),
}
_VERSIONS = (*_SEARCHES, *_NOISY, *_PLAYED_BY)
NAMES = (*_SCRIPTS, "champion", *CHAMPIONS, "search", "master", *LEVELS)


def load_policy(
    name: str | os.PathLike[str], seed: int | None = 0, *, temperature: float = 1.0, **options: Any
) -> Policy:
    """Return the policy of that name, such as "expert", or of that file or run's folder.

    `options` are those of the game, where they are not the defaults. If `memory` is among them, a
    policy that cannot read that observation is refused. Every failure is an InputError.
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
    word = known_name(name)
    policy = _from_file(name, options, seed) if word is None else _built_in(word, options, seed)
    if memory is not None and policy.memory not in (None, memory):
        raise InputError(f"{policy.name} reads the observation of memory={policy.memory} only")
    return policy


def known_name(name: str | os.PathLike[str]) -> str | None:
    """Our spelling of a built-in policy's name, or None for anything else."""
    word = plain_name(name) if isinstance(name, str) else None
    return word if word in NAMES or word in _VERSIONS else None


def lasting_name(name: str | os.PathLike[str]) -> str:
    """What to store, so that the same policy loads in any release and from any working folder."""
    word = known_name(name)
    return str(user_path(name).absolute()) if word is None else fixed_name(word)


def looks_like_a_name(name: str | os.PathLike[str]) -> bool:
    """Whether it has neither a folder nor a suffix, so that a slip is likelier than a lost file."""
    return isinstance(name, str) and not re.search(r"[./\\]|^\s*$", name)


def _built_in(name: str, options: Options, seed: int | None) -> Policy:
    version = fixed_name(name)
    version = _PLAYED_BY.get(version, version)
    if version in _SCRIPTS:
        return _SCRIPTS[version](name, options, seed)
    if version in _NOISY:
        return NoisyChampion(name, options, seed, *_NOISY[version])
    if version in CHAMPIONS:
        from tapisserie_policies.policy_file import PolicyFile

        return PolicyFile(shipped_file(version), options, seed, name)
    from tapisserie_policies.search import Master, Search

    kind, _, network = version.partition("@")
    return (Master if kind == "master" else Search)(name, options, seed, policy=network)


def _from_file(name: str | os.PathLike[str], options: Options, seed: int | None) -> Policy:
    from tapisserie_policies.policy_file import PolicyFile

    path = user_path(name)
    if looks_like_a_name(name) and not os.path.exists(path):  # noqa: PTH110
        raise _unknown(str(name))
    if not os.path.isdir(path):  # noqa: PTH112
        return PolicyFile(path, options, seed)
    if (file := policy_in(path)).is_file() or not any(path.glob("*.safetensors")):
        policy = PolicyFile(file, options, seed)
    else:
        policy = PolicyFile(_exported(path, options), options, seed, printable(str(path)))
    if policy.record.get("unfinished") is True:
        decisions = quoted(policy.record.get("decisions"))
        message = f"{printable(str(path))} is unfinished: it plays as after {decisions} decisions"
        warnings.warn(message, stacklevel=2)
    return policy


def policy_in(run: Path) -> Path:
    return resumed if (resumed := run / RESUMED / POLICY).is_file() else run / POLICY


def _exported(run: Path, options: Options) -> bytes:
    try:
        data: bytes = plugin("policy_of_run")(run, options)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{printable(str(run))} has no {POLICY}, and to make one needs {error.name}: "
            "install the project with its train extra, '.[train]'"
        ) from None
    return data


def _unknown(name: str) -> InputError:
    word = plain_name(name)
    if re.fullmatch(r"(level|niveau)(-\d+)?", word):
        return InputError(f"unknown policy {quoted(name)}: the levels are level-1 to {LEVELS[-1]}")
    return unknown_key(name, _VERSIONS if "@" in word else NAMES, what="policy")
