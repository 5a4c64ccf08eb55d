"""The tables of a solver's step on the GPU, beside NCCL."""

import re
import statistics
from collections.abc import Callable, Iterator

from figures.bench_tables import gain, over_stock
from figures.groups import GPU_RANKS
from figures.results import BadFile, size_text
from figures.sheet import KIB, MIB, Sheet, by_ranks, digits, factor, table

SIZES = (16, 4 * KIB, 64 * KIB, MIB, 16 * MIB, 256 * MIB)
MODES = {"graph": "in a graph", "stream": "on a stream", "blocking": "blocking"}


def times(sheet: Sheet) -> str:
    def rows(mode: str) -> Iterator[list[str]]:
        runs = [sheet.run("loops", mode=mode, ranks=4, size=size) for size in SIZES]
        yield [MODES[mode], "**Allfold**", *(digits(run.allfold) for run in runs)]
        yield [MODES[mode], "NCCL", *(digits(run.peer) for run in runs)]

    return table(["4 ranks", ""], list(map(size_text, SIZES)),
                 (row for mode in MODES for row in rows(mode)))


def gains(sheet: Sheet) -> str:
    def over_nccl(name: str, mode: str) -> Callable[[int], str]:
        return lambda n: over_stock(sheet.results([name], mode=mode, ranks=n))

    return by_ranks(GPU_RANKS, {
        **{title: over_nccl("loops", mode) for mode, title in MODES.items()},
        "inside a kernel, 16 B": lambda n: gain(sheet, "loops", mode="kernel", ranks=n, size=16),
        "time-sliced, up to 64 KiB, in a graph": over_nccl("loops-in-turns", "graph"),
        "the same on a stream": over_nccl("loops-in-turns", "stream"),
    })


def alone(sheet: Sheet) -> str:
    def time_of(memory: str, ranks: int) -> dict[int, float]:
        return {result.case.size: result.own.allfold
                for result in sheet.results([f"alone-{memory}"], ranks=ranks)}

    def small(ranks: int) -> str:
        slowest = max(time for size, time in time_of("gpu", ranks).items() if size <= 64 * KIB)
        return f"{digits(slowest)} µs"

    def vmm(ranks: int) -> str:
        plain = time_of("gpu", ranks)
        return digits(max(time / plain[size] for size, time in time_of("vmm", ranks).items()
                          if size >= MIB))

    return by_ranks(GPU_RANKS, {
        "the slowest size up to 64 KiB": small,
        "in VMM memory, of the time in `cudaMalloc`'s: the worst size from 1 MiB": vmm})


def solver(sheet: Sheet) -> str:
    def pace(name: str) -> float:
        found = re.findall(r"^each +([0-9.]+) us", sheet.text(f"{name}-mps"), re.M)
        if not found:
            raise BadFile(f"{sheet.folder / name}-mps.txt has no time of an iteration")
        return statistics.median(map(float, found))

    blocking, graph = pace("cg-cuda"), pace("cg-graph")
    return (f"Among 4 ranks under MPS, on a grid of 256 × 256, an iteration takes"
            f" {digits(graph)} µs in `cg-graph`\nand {digits(blocking)} µs in"
            f" `cg-cuda --gpu-buffers`: {factor(blocking / graph)}.\n")


def headline(sheet: Sheet) -> str:
    def row(mode: str, title: str, size: int) -> list[str]:
        run = sheet.run("loops", mode=mode, ranks=4, size=size)
        return [f"{title}, {size_text(size)}", digits(run.allfold), digits(run.peer)]

    return table(["4 ranks"], ["Allfold", "NCCL"], [
        row("kernel", "inside a kernel", 16), row("graph", "in a graph", 4 * KIB),
        row("graph", "in a graph", 16 * MIB), row("blocking", "`MPI_Allreduce`", 4 * KIB)])


TABLES: dict[str, Callable[[Sheet], str]] = {
    "stream-headline": headline,
    "stream-times": times,
    "stream-gains": gains,
    "stream-alone": alone,
    "stream-solver": solver,
}
