"""Prints results as Markdown tables."""

from statistics import fmean


def print_table(columns: dict[str, dict[str, float]], title: str = "", mean: bool = True, digits: int = 1) -> None:
    rows = list(dict.fromkeys(name for column in columns.values() for name in column))
    lines = [[title, *columns], ["---"] * (len(columns) + 1)]
    lines += [
        [row, *(f"{column[row]:.{digits}f}" if row in column else "" for column in columns.values())] for row in rows
    ]
    if mean:
        lines.append(["mean", *(f"{fmean(column.values()):.{digits}f}" for column in columns.values())])
    print("\n".join(f"| {' | '.join(line)} |" for line in lines), end="\n\n", flush=True)
