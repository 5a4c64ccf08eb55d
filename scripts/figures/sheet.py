"""Looks figures up in a folder of results, and sets them as the cells of a Markdown table."""

import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from figures.results import BadFile, Case, Result, Run, combine, load

KIB = 1 << 10
MIB = 1 << 20


@dataclass
class Sheet:
    """A file that is absent raises FileNotFoundError, and a row that is absent BadFile."""

    folder: Path
    loaded: dict[str, dict[Case, Run]] = field(default_factory=dict)

    def text(self, name: str) -> str:
        return (self.folder / f"{name}.txt").read_text(errors="replace")

    def file(self, name: str) -> dict[Case, Run]:
        if name not in self.loaded:
            self.loaded[name] = load(self.folder / f"{name}.csv")
        return self.loaded[name]

    def results(self, names: Sequence[str], **where: object) -> list[Result]:
        """Those whose Case has these fields. The first name is the stock MPI's."""
        found = [result for result in combine([self.file(name) for name in names])
                 if all(getattr(result.case, key) == value for key, value in where.items())]
        for file in names:
            for case, run in self.file(file).items():
                # Such a row would compare the MPI with itself. Ranks that are alone on their nodes
                # leave small sums to it, and the row shows what that costs. So may a move.
                expected = (case.mode == "pass-through" or file.endswith("-1,1")
                            or file.startswith("moves-"))
                if run.route == "mpi" and not expected:
                    raise BadFile(f"{self.folder / file}.csv: Allfold left {case} to the MPI")
                # The library names no route for a sum inside a kernel, or a call that it watches.
                if not run.route and case.mode not in ("kernel", "pass-through"):
                    raise BadFile(f"{self.folder / file}.csv: {case} ran without Allfold")
        if not found:
            raise BadFile(f"{self.folder / names[0]}.csv: no row has {where}")
        return found

    def run(self, name: str, **where: object) -> Run:
        return self.results([name], **({"call": "float SUM"} | where))[0].own


def digits(value: float) -> str:
    """Three of them, or all before the point."""
    if math.isnan(value):
        return ""
    return f"{value:,.{0 if abs(value) >= 99.95 else 1 if abs(value) >= 9.995 else 2}f}"


def factor(value: float) -> str:
    return f"{value:.0f}x" if value >= 19.95 else f"{digits(value)}x"


def mean_and_least(values: Iterable[float]) -> str:
    known = [value for value in values if not math.isnan(value)]
    return f"{factor(statistics.geometric_mean(known))} ({factor(min(known))})"


def table(labels: Sequence[str], columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Labels are set to the left, and the other columns to the right."""
    def line(cells: Sequence[str]) -> str:
        return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells) + "\n"

    rule = "|" + "---|" * len(labels) + "--:|" * len(columns) + "\n"
    return line([*labels, *columns]) + rule + "".join(map(line, rows))


def by_ranks(counts: Sequence[int], rows: dict[str, Callable[[int], str]]) -> str:
    columns = [f"{counts[0]} ranks", *map(str, counts[1:])]
    return table([""], columns, ([title, *map(cell, counts)] for title, cell in rows.items()))
