"""A run's measurements, as lines of JSON and as TensorBoard events. No log may cost a run."""

import contextlib
import json
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from tapisserie_env.utils.files import write_atomically
from tapisserie_training.experiment.curves import plot_curves


@contextlib.contextmanager
def best_effort(
    work: str, catching: type[Exception] = Exception, outcome: str = "the run goes on"
) -> Iterator[None]:
    """Turn the failure of something that training can do without into a warning."""
    try:
        yield
    except catching as error:
        warnings.warn(f"{work} failed, and {outcome}: {error}", stacklevel=3)


class TensorBoardLog:
    """Continues after so many decisions, and hides what a killed run wrote beyond them."""

    def __init__(self, folder: Path, decisions: int) -> None:
        self._work = f"writing to {folder}"
        self._writer: SummaryWriter | None = None
        with best_effort(self._work):
            self._writer = SummaryWriter(str(folder), purge_step=decisions + 1)

    def write(self, decisions: int, measures: Mapping[str, float]) -> None:
        writer, self._writer = self._writer, None  # one that has failed stays broken
        if writer is not None:
            with best_effort(self._work):
                for name, value in measures.items():
                    writer.add_scalar(name, value, decisions)
                writer.flush()
                self._writer = writer

    def close(self) -> None:
        if self._writer is not None:
            with best_effort(self._work):
                self._writer.close()


class MetricsLog:
    """Continues after `iteration`. Lines that a killed run wrote beyond it are dropped."""

    def __init__(self, path: Path, iteration: int) -> None:
        self._path, self._work = path, f"writing to {path}"
        self.lines: list[dict[str, float]] = []
        with best_effort(self._work):
            path.touch()
            self._take_up(iteration)

    def write(self, iteration: int, measures: Mapping[str, float]) -> None:
        self.lines.append({"iteration": iteration, **measures})
        with best_effort(self._work), self._path.open("a", encoding="utf-8") as file:
            file.write(_text(self.lines[-1]))

    def draw(self, picture: Path) -> None:
        with best_effort(f"drawing {picture}"):
            write_atomically(picture, plot_curves(self.lines))

    def _take_up(self, iteration: int) -> None:
        written = [text for text in self._path.read_bytes().splitlines(True) if text.strip()]
        lines = [parsed_line(text) for text in written]
        self.lines = [line for line in lines if line and line["iteration"] <= iteration]
        # A last line with no end is one that a kill cut short, and it is written again.
        damaged = [
            t for t, line in zip(written, lines, strict=True) if not line and t[-1:] == b"\n"
        ]
        if damaged:
            aside = self._path.with_suffix(".damaged")
            with aside.open("ab") as file:
                file.writelines(damaged)
            message = f"{self._path} has damaged lines ({len(damaged)}): they are now in {aside}"
            warnings.warn(message, stacklevel=2)
        write_atomically(self._path, "".join(map(_text, self.lines)).encode())


def parsed_line(text: bytes) -> dict[str, float] | None:
    try:
        line = json.loads(text)
    except (ValueError, RecursionError):
        return None
    is_whole = isinstance(line, dict) and line.keys() >= {"iteration", "decisions"}
    return line if is_whole and all(type(v) in (int, float) for v in line.values()) else None


def _text(line: Mapping[str, float]) -> str:
    return json.dumps({name: round(value, 6) for name, value in line.items()}) + "\n"
