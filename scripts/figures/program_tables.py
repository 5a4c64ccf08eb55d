"""The tables that come from whole programs, and from the benchmarks in tests/ and scripts/."""

import json
import re
import statistics
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from figures.applications import APPLICATIONS
from figures.results import BadFile, size_text
from figures.sheet import Sheet, digits, factor, mean_and_least, table

SHAPES = ("1:1", "2:1", "4:1", "8:1", "2:2", "4:4", "8:8")
PADDED = ("I16_INDEX", "I64_INDEX", "F64_INDEX")


def per_rank(sheet: Sheet, name: str, figure: str) -> float:
    """The median over the program's runs."""
    first = sheet.folder / f"{name}-0.json"
    values = []
    for path in {first, *sheet.folder.glob(f"{name}-*.json")}:
        try:
            report = json.loads(path.read_text())
            values.append(float(report["totals"][figure] / report["size"]))
        except (ValueError, KeyError) as error:
            raise BadFile(f"{path}: not a whole report: {error}") from None
    return statistics.median(values)


def programs(titles: dict[str, str]) -> Callable[[Sheet], str]:
    def change(sheet: Sheet, name: str, figure: str) -> str:
        return " → ".join(digits(per_rank(sheet, f"{name}-{side}", figure) / 1e6)
                          for side in ("stock", "allfold"))

    return lambda sheet: table(["program"], ["calls", "in the calls", "whole", "set-up"], (
        [title, f"{per_rank(sheet, f'{name}-allfold', 'calls'):,.0f}",
         change(sheet, name, "nanoseconds"), change(sheet, name, "run_nanoseconds"),
         digits(per_rank(sheet, f"{name}-allfold", "set_up_nanoseconds") / 1e6)]
        for name, title in titles.items()))


def share_and_rest(report: dict[str, Any]) -> tuple[str, str, str]:
    """Of the calls other than all-to-all: how many a rank makes, those taken, the largest rest."""
    calls = report["share"]["calls"] - report["share"]["all_to_all_calls"]
    rest: Counter[str] = Counter()
    for line in report["rest"]:
        if "alltoall" not in line["collective"].lower():
            rest[line["collective"]] += line["calls"]
    # Rounded down, so that only all calls make 100%.
    taken = 1000 * report["share"]["taken_calls"] // calls / 10
    largest = [f"`{name}`, {100 * count / calls:.1f}%" for name, count in rest.most_common(1)]
    return f"{calls / report['size']:,.0f}", f"{taken:g}%", "".join(largest) or "none"


def saving(comparison: dict[str, Any]) -> str:
    if comparison["saved_nanoseconds"] is None:
        return "too few calls"
    return " ± ".join(digits(comparison[f"{figure}_nanoseconds"] / 1e6)
                      for figure in ("saved", "uncertainty"))


def applications(sheet: Sheet) -> str:
    def row(name: str) -> list[str]:
        try:
            plain, compared = (json.loads((sheet.folder / f"{name}-{side}.json").read_text())
                               for side in ("allfold", "compared"))
            return [APPLICATIONS[name].title, *share_and_rest(plain),
                    saving(compared["comparison"]),
                    *(digits(plain["totals"][f"{figure}_nanoseconds"] / plain["size"] / 1e6)
                      for figure in ("set_up", "run"))]
        except (ValueError, KeyError) as error:
            raise BadFile(f"{sheet.folder / name}-*.json: a run has failed or given other results,"
                          f" or its report is not whole: {error}") from None

    return table(["program"], ["calls", "taken", "largest rest", "saved", "set-up", "whole"],
                 map(row, APPLICATIONS))


def named_rows(sheet: Sheet, name: str, pattern: str) -> list[tuple[str, list[float]]]:
    rows = [(match[1], [float(word) for word in match[2].split()])
            for match in re.finditer(rf"^{pattern}((?: +-?[0-9.]+)+)$", sheet.text(name), re.M)]
    if not rows:
        raise BadFile(f"{sheet.folder / name}.txt has no rows")
    return rows


def fortran(sheet: Sheet) -> str:
    rows = named_rows(sheet, "fortran", r" *(\d+)")
    return table(["bytes"], ["`mpif.h`", "`mpi_f08`"], (
        [size, *(f"{statistics.median(row[column] for name, row in rows if name == size):.3f}"
                 for column in (3, 4))] for size in dict(rows)))


def device(sheet: Sheet) -> str:
    def least(rows: Iterable[list[float]]) -> list[str]:
        return [f"{min(column):.1f}" for column in zip(*rows)][:len(SHAPES)]

    def lines(name: str, suffix: str) -> list[list[str]]:
        rows = dict(named_rows(sheet, f"device-{name}", r"([A-Z]\w+)"))
        return [[f"`float` sum{suffix}", *least([rows["F32_SUM"]])],
                [f"the worst without padding{suffix}",
                 *least(row for kind, row in rows.items() if not kind.startswith(PADDED))],
                [f"the worst pair with padding{suffix}",
                 *least(row for kind, row in rows.items() if kind.startswith(PADDED))]]

    def at_odd_addresses(padded: bool) -> float:
        return min(min(row[len(SHAPES):]) for kind, row
                   in named_rows(sheet, "device-misaligned", r"([A-Z]\w+)")
                   if kind.startswith(PADDED) == padded)

    scan = min(row[0] for _, row in named_rows(sheet, "device-scan", r"([A-Z]\w+)"))
    more = max(row[2] for _, row in named_rows(sheet, "device-sum", r"(\w+) +\d+ MiB"))
    return (table(["sources : destinations"], SHAPES,
                  lines("fold", "") + lines("misaligned", ", misaligned"))
            + f"\nAt odd addresses the worst reaches {at_odd_addresses(False):.0f}% without"
            f" padding, and {at_odd_addresses(True):.0f}% with.\n"
            f"The NaN scan reads at {scan:.0f}% of the copy's rate or more, for every type.\n"
            f"A whole-array sum built from the group reduce takes at most {1 + more / 100:.3f}"
            " times as long as\n`cub::DeviceReduce::Sum`.\n")


def totals(sheet: Sheet) -> str:
    rows = named_rows(sheet, "totals", r"(\S.*?[a-z])")
    ratios: dict[str, dict[str, str]] = {}
    for title, (_, _, ratio, _) in rows[:-1]:
        where, what = title.split(": ")
        total, data = what.split(", ")
        ratios.setdefault(f"{total}: {where}", {})[data] = f"{ratio:.2f}"
    kinds = list(next(iter(ratios.values())))
    title, (exact, plain, _, _) = rows[-1]
    return (table([""], kinds, ([name, *(row.get(kind, "") for kind in kinds)]
                                for name, row in sorted(ratios.items(), reverse=True)))
            + f"\nWith {title}, a total takes {digits(exact)} µs, and a loop with Open MPI's"
            f" allreduce {digits(plain)}.\n")


def python_overhead(sheet: Sheet) -> str:
    return table(["array"], ["C", "Python", "more"], (
        [title, *map(digits, row)]
        for title, row in named_rows(sheet, "python-overhead", r"(\S.*?[A-Za-z])")))


def python_training(sheet: Sheet) -> str:
    return table(["gradients"], ["ms", "ratio"], (
        [title, digits(step), factor(ratio)]
        for title, (step, ratio) in named_rows(sheet, "python-training", r"(\S.*?[a-z])")))


def python_host(sheet: Sheet) -> str:
    rows = named_rows(sheet, "python-host", r" *(\d+) B")
    shown = rows[::2]
    return (table([""], [size_text(int(size)) for size, _ in shown], (
        [title, *(digits(row[column]) for _, row in shown)]
        for column, title in enumerate(("**Allfold**", "gloo"))))
        + f"\nThe speed-up is {mean_and_least(row[2] for _, row in rows)}.\n")


def headline(sheet: Sheet) -> str:
    def row(title: str, name: str) -> list[str]:
        return [title, *(digits(per_rank(sheet, f"{name}-{side}", "run_nanoseconds") / 1e6)
                         for side in ("allfold", "stock"))]

    return table(["the example solver, in ms"], ["Allfold", "Open MPI"],
                 [row("on the GPU, 4 ranks", "cg-cuda"), row("on the host, 8 ranks", "cg")])


TABLES: dict[str, Callable[[Sheet], str]] = {
    "solver": programs({"cg-cuda": "`cg-cuda 256 --gpu-buffers`, 4 ranks, time-sliced",
                        "cg": "`cg 256`, 8 ranks"}),
    "program-headline": headline,
    "applications": applications,
    "fortran": fortran,
    "device": device,
    "totals": totals,
    "python-overhead": python_overhead,
    "python-training": python_training,
    "python-host": python_host,
}
