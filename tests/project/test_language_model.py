"""The example that rates a served model, against a mock of the API."""

import json
import os
import runpy
import signal
import subprocess
import sys

import pytest

from support.chat_server import chat_server
from support.paths import ROOT

EXAMPLE = str(ROOT / "examples" / "language_model.py")


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with chat_server() as server:
        url = f"http://127.0.0.1:{server.server_port}/v1"
        server.words = [url, "tiny", "--games", "1", "--opponent", "expert", "--transcript", "t"]
        yield server


@pytest.fixture
def rate(server, monkeypatch):
    def run(*flags):
        monkeypatch.setattr(sys, "argv", [EXAMPLE, *server.words, *flags])
        runpy.run_path(EXAMPLE, run_name="__main__")

    return run


def test_a_model_is_rated_through_a_rate_limit_and_a_cut_off_answer(server, rate, tmp_path, capsys):
    server.reply = lambda number: {2: (429, None), 3: (200, "length")}.get(number, (200, "stop"))
    rate()
    calls = [json.loads(line) for line in (tmp_path / "t").read_text().splitlines()]
    assert all(asked.keys() == {"model", "messages"} for asked in server.requests)
    sent = [asked["messages"][0]["content"] for asked in server.requests]
    assert [sent[0], *sent[2:]] == [call["prompt"] for call in calls]
    printed = capsys.readouterr().out
    assert "\n0 moves replaced" in printed
    assert f"{len(calls)} calls: 0 unreadable, 1 cut off" in printed


def test_a_refused_request_is_no_rating(server, rate, capsys):
    server.reply = lambda _: (401, None)
    with pytest.raises(SystemExit, match="401"):
        rate("--max-tokens", "9", "--temperature", "0")
    (asked,) = server.requests
    assert (asked["max_completion_tokens"], asked["temperature"]) == (9, 0)
    assert "tiny won" not in capsys.readouterr().out


@pytest.mark.parametrize(
    "flag",
    [
        *("--task=x", "--opponent=x", "--games=0", "--language=x", "--workers=0", "--timeout=0"),
        *("--max-tokens=0", "--temperature=nan", "--transcript=missing/t", "--transcript=."),
    ],
)
def test_a_wrong_argument_costs_no_call(flag, server, rate):
    with pytest.raises(SystemExit) as stopped:
        rate(flag)
    assert stopped.value.code
    assert server.requests == []


@pytest.mark.skipif(os.name == "nt", reason="it sends a signal")
def test_ctrl_c_ends_a_stalled_call_and_keeps_the_transcript(server, tmp_path):
    def reply(number):
        if number == 3:
            process.send_signal(signal.SIGINT)
            process.wait(60)
        return 200, "stop"

    server.reply = reply
    with subprocess.Popen([sys.executable, EXAMPLE, *server.words]) as process:
        assert process.wait() == 130
    assert len((tmp_path / "t").read_text().splitlines()) == 2
