"""The benchmark's results as Markdown and as a chart."""

from pathlib import Path
from typing import Any

from tapisserie_env.render.charts import new_figure

OURS, THEIRS = "#a8432f", "#5b7079"


def as_markdown(results: dict[str, Any]) -> str:
    rates = results["rates"]
    lines = [
        "| Path | Decisions a second | Beside | Decisions a second | Ratio |",
        "|---|--:|---|--:|--:|",
    ]
    for row in results["ratios"]:
        ours, theirs = (rates[row[side]][row["clock"]] for side in ("path", "beside"))
        beside = row["beside"] + (", per CPU-second" if row["clock"] == "per_cpu_second" else "")
        lines.append(
            f"| {row['path']} | {_round(ours)} | {beside} | {_round(theirs)} | {row['ratio']:.2f} |"
        )
    compared = {row[side] for row in results["ratios"] for side in ("path", "beside")}
    lines += [
        f"| {name} | {_round(rate['per_second'])} | | | |"
        for name, rate in rates.items()
        if name not in compared
    ]
    return "\n".join([*lines, "", *(f"- {note}" for note in _notes(results))])


def _notes(results: dict[str, Any]) -> list[str]:
    notes = [f"State: {results['state_bytes']:,} bytes a game."]
    if moves := results["rates"].get("champion moves"):
        notes.append(f"A champion move: {1000 / moves['per_second']:.2f} ms.")
    if start := results.get("start_up_seconds"):
        notes.append(
            f"Process start to first step: {start['warm']:.2f} s with a warm cache, which is "
            f"{start['warm'] / start['bare']:.2f} times numba, PettingZoo and one cached function "
            f"({start['bare']:.2f} s); {start['cold']:.1f} s with an empty cache."
        )
        if beside := start.get("cold_beside"):
            notes.append(
                f"With an empty cache the other checkout takes {beside:.1f} s: "
                f"ours is {start['cold'] / beside:.2f} times that."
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


def _round(rate: float) -> str:
    return f"{float(f'{rate:.3g}'):,.0f}"
