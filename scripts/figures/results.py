"""Reads the output of `allfold-bench --csv`, and compares the runs beside several peers."""

import csv
import math
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class BadFile(Exception):
    pass


class Case(NamedTuple):
    mode: str
    memory: str
    ranks: int
    call: str
    size: int
    collective: str

    @property
    def kind(self) -> str:
        """The mode, and the call if it is not MPI_Allreduce."""
        if self.collective == "allreduce":
            return self.mode
        return self.collective + ("" if self.mode == "collective" else f" {self.mode}")

    def __str__(self) -> str:
        return f"{self.call or self.collective}, {size_text(self.size)}, {self.ranks} ranks"


@dataclass
class Run:
    """One row of a file. Times are in microseconds, and NaN for whoever was left out."""

    name: str
    allfold: float
    peer: float
    copy_percent: float
    step_ratio: float
    route: str


@dataclass
class Result:
    case: Case
    own: Run  # the first that has Allfold's time
    over_stock: float
    over_best: float
    best: str


def size_text(size: int) -> str:
    for unit in ("B", "KiB", "MiB"):
        if size % 1024 or size == 0:
            return f"{size} {unit}"
        size //= 1024
    return f"{size} GiB"


def parse_row(name: str, row: dict[str, str]) -> tuple[Case, Run]:
    def number(column: str) -> float:
        return float(row[column] or "nan")

    call = " ".join(filter(None, (row["type"], row["op"], "in place" * (row["in_place"] == "yes"))))
    case = Case(row["mode"], row["memory"], int(row["ranks"]), call, int(row["bytes"]),
                row.get("collective", "allreduce"))
    nccl = [number(column) for column in ("nccl_us", "nccl_window_us") if row.get(column)]
    peer = min(nccl, default=number("peer_us"))
    if number("allfold_us") <= 0 or peer <= 0:
        raise ValueError("a time must be positive")
    if nccl:
        name = "NCCL"
    elif row["peer"] == "staged":
        name += " (staged)"
    elif row["peer"] == "wrapper":
        name = "Allfold's MPI_Allreduce"
    return case, Run(name, number("allfold_us"), peer, number("copy_percent"),
                     number("step_ratio"), row["route"])


def parse(path: Path) -> Iterator[tuple[Case, Run]]:
    header: list[str] = []
    for at, line in enumerate(path.read_text(errors="replace").splitlines(), start=1):
        # Open MPI can leave stray bytes, a NUL among them, at the start of the header's line.
        fields = next(csv.reader([re.sub(r"^.*(?=mode,memory,)|\0", "", line)]))
        if fields[:2] == ["mode", "memory"]:
            header = fields
        elif header and len(fields) == len(header):
            try:
                yield parse_row(path.stem, dict(zip(header, fields)))
            except KeyError as column:
                raise BadFile(f"{path}: there is no column {column}") from None
            except ValueError as error:
                raise BadFile(f"{path}:{at}: {error}") from None
        elif fields:
            # Some MPIs print their warnings to standard output.
            print(f"{path}:{at}: not a row, ignored", file=sys.stderr)


def median_run(runs: list[Run]) -> Run:
    """The worse for Allfold of two middles. Runs that timed both come before all others."""
    both = [run for run in runs if not math.isnan(run.allfold / run.peer)]
    ours = [run for run in runs if not math.isnan(run.allfold)]
    if both:
        return sorted(both, key=lambda run: run.allfold / run.peer)[len(both) // 2]
    if ours:
        return sorted(ours, key=lambda run: run.allfold)[len(ours) // 2]
    return sorted(runs, key=lambda run: -run.peer)[len(runs) // 2]


def load(path: Path) -> dict[Case, Run]:
    repeats: dict[Case, list[Run]] = defaultdict(list)
    for case, run in parse(path):
        repeats[case].append(run)
    if not repeats:
        raise BadFile(f"{path}: no rows of allfold-bench --csv")
    return {case: median_run(runs) for case, runs in repeats.items()}


def combine(files: list[dict[Case, Run]]) -> Iterator[Result]:
    for case in dict.fromkeys(case for file in files for case in file):
        runs = [file[case] for file in files if case in file]
        own = next((run for run in runs if not math.isnan(run.allfold)), None)
        if own is None:
            continue
        # Times drift between runs, so the best peer is the one that Allfold gains least on.
        gains = [(run.peer / (own if math.isnan(run.allfold) else run).allfold, run.name)
                 for run in runs]
        over_stock = gains[0][0] if case in files[0] else math.nan
        best = min((gain for gain in gains if not math.isnan(gain[0])), default=(math.nan, "-"))
        yield Result(case, own, over_stock, *best)
