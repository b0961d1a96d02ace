"""The benchmark's results as Markdown and as a chart."""

from pathlib import Path
from typing import Any

from tapisserie_env.render.charts import new_figure

OURS, THEIRS = "#a8432f", "#5b7079"


def as_markdown(results: dict[str, Any]) -> str:
    lines = ["| Path | A second | Relative cost | Times as quick as |", "|---|--:|--:|---|"]
    for name, rate in results["rates"].items():
        steps = _round(results["steps"][name]) if results["steps"] else ""
        ratios = (
            f"{row['beside']}: {row['ratio']:.2f}"
            for row in results["ratios"]
            if row["path"] == name
        )
        lines.append(f"| {name} | {_round(rate['per_second'])} | {steps} | {'; '.join(ratios)} |")
    return "\n".join([*lines, "", *(f"- {note}" for note in _notes(results))])


def _notes(results: dict[str, Any]) -> list[str]:
    notes = [f"State: {results['state_bytes']:,} bytes a game."]
    if start := results.get("start_up_seconds"):
        notes.append(
            f"Process start to first step: {start['warm']:.2f} s with a warm cache, which is "
            f"{start['warm'] / start['bare']:.2f} times numba, PettingZoo and one cached function "
            f"({start['bare']:.2f} s); {start['cold']:.1f} s with an empty cache."
        )
    if pgx := results["rates"].get("Pgx connect_four, 1024"):
        notes.append(f"Pgx's first call, which compiles: {pgx['first_call_seconds']:.1f} s.")
    if "growth_bytes" in results:
        notes.append(f"Ten million steps grow the process by {results['growth_bytes']:,} bytes.")
    notes += [f"Skipped {name}: it {reason}." for name, reason in results["skipped"].items()]
    return [
        *notes,
        ", ".join(f"{name} {value}" for name, value in results["machine"].items()) + ".",
    ]


def draw_chart(results: dict[str, Any], path: Path) -> None:
    rows = results["ratios"][::-1]
    figure = new_figure(9, 1 + 0.62 * len(rows))
    axes = figure.subplots()
    for side, shift, colour in (("path", 0.2, OURS), ("beside", -0.2, THEIRS)):
        places = [index + shift for index in range(len(rows))]
        speeds = [results["rates"][row[side]][row["clock"]] for row in rows]
        bars = axes.barh(places, speeds, height=0.38, color=colour)
        axes.bar_label(bars, [f" {row[side]}" for row in rows], fontsize="small")
    axes.set_yticks(range(len(rows)), [f"{row['ratio']:.2f}×" for row in rows])
    axes.set(xscale="log", xlabel="decisions a second", ylabel="upper bar ÷ lower bar")
    axes.set_xlim(right=20 * axes.get_xlim()[1])
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def _round(number: float) -> str:
    return f"{float(f'{number:.3g}'):,.{0 if number >= 10 else 1}f}"
