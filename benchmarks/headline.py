"""The headline table and its chart, from the races that sections have reported."""

import json
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.measuring import Race, Table


def merge_races(record: Path, races: list[Race]) -> list[Race]:
    """Update the file `record` with `races`, so that long sections can be run one at a time."""
    earlier = json.loads(record.read_text(encoding="utf-8")) if record.exists() else []
    merged = {race.work: race for race in [*(Race(**race) for race in earlier), *races]}
    record.write_text(json.dumps([race._asdict() for race in merged.values()], indent=1), encoding="utf-8")
    return list(merged.values())


def _times(ratio: float) -> str:
    return f"{ratio:.{0 if ratio >= 10 else 1 if ratio >= 1.5 else 2}f}x"


def headline_table(races: list[Race]) -> Table:
    table: Table = [["Work", "Peer", "Seconds", "The peer's", "Ratio", "Target", "Quality"]]
    for race in races:
        target = f"{race.target:.2g}x" + ("" if race.ratio >= race.target else ", missed")
        ratio = f"**{_times(race.ratio)}**"
        table.append([race.work, race.peer, race.seconds, race.peer_seconds, ratio, target, race.quality])
    return table


def draw_chart(races: list[Race], path: Path) -> None:
    races = sorted(races, key=lambda race: race.ratio)
    figure = Figure(figsize=(8, 0.9 + 0.4 * len(races)), layout="constrained")
    axes = figure.subplots()
    # On a log scale a bar has no natural foot, so each starts at the peer's speed.
    bars = axes.barh(
        [race.work for race in races], [race.ratio - 1 for race in races], left=1, height=0.6, color="#2a6f97"
    )
    for bar, race in zip(bars, races, strict=True):
        label, place = f"{_times(race.ratio)} {race.peer}", (max(race.ratio, 1), bar.get_center()[1])
        axes.annotate(label, place, xytext=(5, 0), textcoords="offset points", va="center")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(
        xscale="log", xlim=(0.8, 12 * races[-1].ratio), xlabel="hybridmt's speed over the peer's (log scale)"
    )
    ticks = [tick for tick in (1, 2, 5, 10, 20, 50, 100) if tick < 2 * races[-1].ratio]
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.minorticks_off()
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.savefig(path, dpi=110)
