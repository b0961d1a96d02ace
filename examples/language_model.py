"""A language model behind any OpenAI-compatible endpoint, rated beside `random`.

python examples/language_model.py URL MODEL [--games 20] [--task mini] [--transcript FILE] ...

It needs `pip install openai`. A key, if the server wants one, is read from OPENAI_API_KEY.
"""

import argparse
import json
import math
import os
import re
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from openai import OpenAI

from tapisserie_env import InputError
from tapisserie_policies import AgentError, CutOffError, TextAgent
from tapisserie_policies.arena import GameResult, Result, evaluate


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Rate a language model")
    parser.add_argument("url", help="of the API, such as http://127.0.0.1:8080/v1")
    parser.add_argument("model")
    parser.add_argument("--task", default="mini")
    parser.add_argument("--opponent", default="novice")
    parser.add_argument("--games", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--language", default="en")
    parser.add_argument("--notebook", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--max-tokens", type=int, help="of an answer, with its reasoning")
    parser.add_argument("--temperature", type=float, help="(default: the model's own)")
    parser.add_argument("--timeout", type=float, default=300, help="seconds for each request")
    parser.add_argument("--workers", type=int, default=16, help="requests at once")
    parser.add_argument("--transcript", type=Path, help="a file for each call, as lines of JSON")
    given = parser.parse_args()
    if not re.match(r"https?://[^/\s]+", given.url):
        parser.error("the URL must begin with http:// or https:// and a host")
    if given.max_tokens is not None and given.max_tokens < 1:
        parser.error("--max-tokens must be 1 or more")
    if given.temperature is not None and not 0 <= given.temperature <= 2:
        parser.error("--temperature must be from 0 to 2")
    if not 0 < given.timeout < math.inf:
        parser.error("--timeout must be a number of seconds above 0")
    return given


def served_model(given: argparse.Namespace) -> Callable[[str], str]:
    key = os.environ.get("OPENAI_API_KEY") or "none"
    client = OpenAI(base_url=given.url, api_key=key, timeout=given.timeout)
    # Reasoning models refuse `max_tokens` and a temperature, so nothing is sent unasked.
    settings = {"max_completion_tokens": given.max_tokens, "temperature": given.temperature}
    asked = {name: value for name, value in settings.items() if value is not None}

    def answer(prompt: str) -> str:
        messages = [{"role": "user", "content": prompt}]
        reply = client.chat.completions.create(model=given.model, messages=messages, **asked)
        choice = reply.choices[0]
        text = choice.message.content or choice.message.refusal or ""
        if choice.finish_reason == "length":
            raise CutOffError(text)
        if choice.finish_reason == "content_filter":
            raise RuntimeError("the service's content filter held back the answer")
        return text

    return answer


def show(name: str, found: Result) -> None:
    print(f"{name} won {found.wins} of {found.games} ({found.low:.0%} to {found.high:.0%})")


def rate(given: argparse.Namespace) -> None:
    agent = TextAgent(
        served_model(given),
        language=given.language,
        notebook=given.notebook,
        workers=given.workers,
        transcript=given.transcript is not None,
        name=given.model,
    )
    match = {"task": given.task, "games": given.games, "seed": given.seed}
    # The free games and the file come first: a mistake in an argument then costs no call.
    show("random", evaluate("random", given.opponent, **match))
    ended: list[GameResult] = []
    with Path(given.transcript or os.devnull).expanduser().open("w", encoding="utf-8") as file:
        try:
            found = evaluate(agent, given.opponent, on_game=ended.append, **match)
            show(given.model, found)
            print(f"{found.replaced} moves replaced, {found.truncated} games truncated")
        except (AgentError, KeyboardInterrupt):
            won = sum(game.winner == game.seat for game in ended)
            print(f"No rating: {len(ended)} of {given.games} games had ended, and it won {won}")
            raise
        finally:
            file.writelines(json.dumps(asdict(each)) + "\n" for each in agent.transcript)
            print(
                f"{agent.calls} calls: {agent.unreadable} unreadable, "
                f"{agent.cut_off} cut off (see --max-tokens), {agent.errors} failed"
            )


if __name__ == "__main__":
    try:
        rate(arguments())
    except (AgentError, InputError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
