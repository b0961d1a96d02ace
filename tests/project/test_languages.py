"""CONTRIBUTING's steps for another language are enough. Here it is English under another code."""

import shutil
import subprocess
import sys
import tomllib

import tomli_w

from support.paths import ROOT

PHRASES = ["tapisserie_env/data/words.toml", "tapisserie_env/data/deck.toml"]
PHRASES += ["tapisserie_cli/hosting/phrases.toml", "tapisserie_cli/terminal/phrases.toml"]


def with_german(value):
    if isinstance(value, list):
        return [with_german(each) for each in value]
    if not isinstance(value, dict):
        return value
    if "en" in value:
        return value | {"de": value["en"]}
    return {key: with_german(each) for key, each in value.items()}


def test_a_game_is_played_in_a_third_language(tmp_path):
    for package in (ROOT / "tapisserie_env", ROOT / "scripts" / "tapisserie_cli"):
        shutil.copytree(package, tmp_path / package.name)
    deck = tmp_path / "tapisserie_env" / "deck.py"
    deck.write_text(deck.read_text().replace('("en", "fr")', '("en", "fr", "de")'))
    for path in (tmp_path / name for name in PHRASES):
        path.write_text(tomli_w.dumps(with_german(tomllib.loads(path.read_text()))))
    words = "play --language de --players 2 --episodes 1 --opponent expert --seed 1 --saves saves"
    command = [sys.executable, "-m", "tapisserie_cli", *words.split()]
    ran = subprocess.run(command, cwd=tmp_path, input="1\n" * 999, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert "wins the game" in ran.stdout
