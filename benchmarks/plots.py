"""Draw the tables of docs/performance.md into docs/images: `python -m benchmarks.plots`."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
OURS, PEERS = "#1f6feb", ("#8c959f", "#d1812b", "#8250df")


def table(first_heading: str) -> tuple[list[str], list[list[str]]]:
    text = (DOCS / "performance.md").read_text(encoding="utf-8")
    lines = re.search(rf"^\| {first_heading} \|.*\n(\|.*\n)+", text, re.MULTILINE)[0].splitlines()
    header, _, *rows = ([cell.strip(" `") for cell in line.strip("|").split("|")] for line in lines)
    return header, rows


def number(cell: str) -> float:
    """The first number of a cell, or NaN, which is not drawn."""
    return float(found[0]) if (found := re.match(r"[\d.]+", cell)) else float("nan")


def accuracy() -> Figure:
    header, rows = table("trial")
    rows = [row for row in rows if row[0] and "error" not in row[2]]
    figure = Figure((7.5, 6), layout="constrained")
    axes, names = figure.subplots(), [f"{row[0]}: {row[2]}" for row in rows]
    for column, colour, marker in zip((5, 6, 7, 3), (*PEERS, OURS), "s^Do", strict=True):
        name = "viewmatch" if colour == OURS else header[column]
        axes.plot([number(row[column]) for row in rows], names, marker, color=colour, label=name, alpha=0.9)
    axes.set(xlabel="percent, higher is better", xlim=(0, 102), ylim=(len(rows) - 0.5, -0.5))
    axes.grid(axis="y", color="0.9")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure


def speed() -> Figure:
    rows = [row for row in table("timed")[1] if row[1].endswith("ms") and "100,000" not in row[0]]
    figure = Figure((7.5, 4), layout="constrained")
    axes = figure.subplots()
    for place, (what, ours, peer, theirs, *_) in enumerate(rows):
        axes.plot([number(ours), number(theirs)], [what.replace("`", "")] * 2, color="0.85", zorder=0)
        axes.plot(number(theirs), place, "s", color=PEERS[0])
        axes.plot(number(ours), place, "o", color=OURS)
        axes.annotate(
            peer.replace("`", ""),
            (max(number(theirs), number(ours)), place),
            (8, -3),
            textcoords="offset points",
            size=8,
        )
    axes.set(
        xscale="log",
        xlabel="milliseconds a PAL frame; viewmatch is blue",
        xlim=(0.4, 3000),
        ylim=(len(rows) - 0.5, -0.5),
    )
    return figure


if __name__ == "__main__":
    for plot in (accuracy, speed):
        plot().savefig(DOCS / "images" / f"{plot.__name__}.png", dpi=110)
