"""A language model behind any OpenAI-compatible endpoint, rated beside `random`.

python examples/language_model.py URL MODEL [--games 20] [--task mini] [--transcript FILE] ...

It needs `pip install openai`. A key, if the server wants one, is read from OPENAI_API_KEY.
"""

import argparse
import json
import os
from dataclasses import asdict
from pathlib import Path

from openai import OpenAI

from tapisserie_policies import TextAgent
from tapisserie_policies.arena import evaluate


def main() -> None:
    parser = argparse.ArgumentParser(description="Rate a language model")
    parser.add_argument("url", help="of the API, such as http://127.0.0.1:8080/v1")
    parser.add_argument("model")
    parser.add_argument("--task", default="mini")
    parser.add_argument("--opponent", default="novice")
    parser.add_argument("--games", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--language", default="en")
    parser.add_argument("--notebook", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--max-tokens", type=int, default=1024, help="of an answer")
    parser.add_argument("--workers", type=int, default=16, help="requests at once")
    parser.add_argument("--transcript", type=Path, help="a file for each call, as lines of JSON")
    given = parser.parse_args()
    key = os.environ.get("OPENAI_API_KEY") or "none"
    client = OpenAI(base_url=given.url, api_key=key, max_retries=0)  # the agent tries twice

    def answer(prompt: str) -> str:
        reply = client.chat.completions.create(
            model=given.model,
            messages=[{"role": "user", "content": prompt}],
            max_tokens=given.max_tokens,
            temperature=0,
        )
        return reply.choices[0].message.content or ""

    answer("Say 1.")  # a wrong address, key or model should stop the run, and not lose its games
    agent = TextAgent(
        answer,
        language=given.language,
        notebook=given.notebook,
        workers=given.workers,
        transcript=given.transcript is not None,
    )
    match = {"task": given.task, "games": given.games, "seed": given.seed}
    try:
        for name, player in (("random", "random"), (given.model, agent)):
            found = evaluate(player, given.opponent, **match)
            print(f"{name} won {found.wins} of {found.games} ({found.low:.0%} to {found.high:.0%})")
        print(f"{agent.calls} calls: {agent.unreadable} unreadable, {agent.errors} failed")
        print(f"{found.replaced} moves replaced, {found.truncated} games truncated")
    finally:
        if given.transcript:
            given.transcript.write_text(
                "".join(json.dumps(asdict(each)) + "\n" for each in agent.transcript)
            )


if __name__ == "__main__":
    main()
