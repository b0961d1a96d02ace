"""A league's measurements: lines of JSON, TensorBoard events, and a plot of both."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence

from torch.utils.tensorboard import SummaryWriter

from tapisserie_env.files import write_atomically
from tapisserie_training.run_folder import RunFolder


class RunLog:
    """Continues after `iteration`. Lines that a killed run wrote beyond it are dropped."""

    def __init__(self, folder: RunFolder, iteration: int) -> None:
        self.lines: list[dict[str, float]] = []
        if folder.metrics.exists():
            whole = folder.metrics.read_text(encoding="utf-8").split("\n")[:-1]
            lines = (json.loads(line) for line in whole if line.strip())
            self.lines = [line for line in lines if line["iteration"] <= iteration]
        write_atomically(folder.metrics, "".join(map(_text, self.lines)).encode())
        self._file = folder.metrics.open("a", encoding="utf-8", buffering=1)
        self._board = SummaryWriter(str(folder.tensorboard), purge_step=iteration + 1)

    def write(self, iteration: int, measures: Mapping[str, float]) -> None:
        self.lines.append({"iteration": iteration, **measures})
        self._file.write(_text(self.lines[-1]))
        for name, value in measures.items():
            self._board.add_scalar(name, value, iteration)

    def close(self) -> None:
        self._file.close()
        self._board.close()


def game_measures(counts: Counter[str], tables: Sequence[str]) -> dict[str, float]:
    """Rates by table, from the counts of the games that ended."""
    measures: dict[str, float] = {}
    for table, name in enumerate(tables):
        if games := counts[f"{table}/self/games"]:
            measures[f"self_play_games/{name}"] = games
            measures[f"turns/{name}"] = counts[f"{table}/self/turns"] / games
            measures[f"truncated/{name}"] = counts[f"{table}/self/truncated"] / games
        for kind in ("past", "outsider"):
            if games := counts[f"{table}/{kind}/games"]:
                measures[f"{kind}_games/{name}"] = games
                measures[f"{kind}_win_rate/{name}"] = counts[f"{table}/{kind}/wins"] / games
    return measures


def _text(line: Mapping[str, float]) -> str:
    return json.dumps({name: round(value, 6) for name, value in line.items()}) + "\n"
