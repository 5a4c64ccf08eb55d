"""The tables that come from allfold-bench."""

import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence

from figures.groups import (API, API_TYPES, FAMILY, GPU_RANKS, HOST_RANKS, HOSTS, MOVE_GPU_RANKS,
                            MOVE_RANKS, MOVES, REQUEST_MODES)
from figures.results import Result, size_text
from figures.sheet import KIB, MIB, Sheet, by_ranks, digits, factor, mean_and_least, table

PEER_NAMES = {"ob1": "Open MPI", "ucx": "Open MPI", "ucc": "UCC", "mpich": "MPICH"}
HOST_FILES = ("host-ob1", "host-ucx", "host-ucc", "host-mpich")
PADDED = ("short-int", "long-int", "double-int")


def gpu_files(name: str) -> list[str]:
    return [f"{name}-{peer}" for peer in ("ucx", "ucc", "ob1")]


def time_rows(sheet: Sheet, label: str, files: Sequence[str], sizes: Sequence[int],
              **where: object) -> Iterator[list[str]]:
    """Allfold's times are those beside the first peer."""
    yield [label, "**Allfold**",
           *(digits(sheet.run(files[0], size=size, **where).allfold) for size in sizes)]
    for file in files:
        yield [label, PEER_NAMES.get(file.rsplit("-", 1)[1], "Open MPI"),
               *(digits(sheet.run(file, size=size, **where).peer) for size in sizes)]


def times(sheet: Sheet, files: Sequence[str], counts: Sequence[int], sizes: Sequence[int]) -> str:
    return table(["ranks", ""], list(map(size_text, sizes)),
                 (row for n in counts for row in time_rows(sheet, str(n), files, sizes, ranks=n)))


def gpu_times(name: str) -> Callable[[Sheet], str]:
    return lambda sheet: times(sheet, gpu_files(name)[:2], (2, 8),
                               (16, 4 * KIB, 64 * KIB, MIB, 16 * MIB, 256 * MIB))


def over_best(results: list[Result]) -> str:
    return mean_and_least(result.over_best for result in results)


def over_stock(results: list[Result]) -> str:
    return mean_and_least(result.over_stock for result in results)


def gain(sheet: Sheet, name: str, **where: object) -> str:
    run = sheet.run(name, **where)
    return factor(run.peer / run.allfold)


def gpu_gains(sheet: Sheet) -> str:
    def slowest_small(n: int) -> str:
        return digits(max(run.allfold for case, run in sheet.file("gpu-ucc").items()
                          if case.ranks == n and case.size <= 64 * KIB)) + " µs"

    return by_ranks(GPU_RANKS, {
        "time-sliced, against the best peer from 16 B to 256 MiB":
            lambda n: over_best(sheet.results(gpu_files("gpu"), ranks=n)),
        "under MPS, likewise": lambda n: over_best(sheet.results(gpu_files("mps"), ranks=n)),
        "the slowest size up to 64 KiB, time-sliced, in a process that runs UCC": slowest_small,
        "a step, each rank's kernel and then a 4 KiB call, of its time without the call":
            lambda n: f"{sheet.run('step', ranks=n).step_ratio:.2f}",
        "that step, against Open MPI": lambda n: gain(sheet, "step", ranks=n),
        "buffers allocated for each call, 4 KiB, against Open MPI":
            lambda n: gain(sheet, "fresh", ranks=n, mode="fresh", size=4 * KIB),
        "the same, 1 MiB": lambda n: gain(sheet, "fresh", ranks=n, mode="fresh", size=MIB),
    })


def gpu_rates(sheet: Sheet) -> str:
    def least(padded: bool) -> float:
        return min(run.copy_percent for case, run in sheet.file("types").items()
                   if (case.call.split()[0] in PADDED) == padded)

    rates = {
        "`float` sum, the least of 2, 4 and 8 ranks":
            min(sheet.run("gpu-ucx", ranks=n, size=256 * MIB).copy_percent for n in GPU_RANKS),
        "the worst type and operator without padding, 2 ranks": least(False),
        "the worst pair with padding, such as `MPI_DOUBLE_INT`": least(True),
        "in slices: 8 ranks under MPS, `ALLFOLD_SPLIT_GPU=8`": sheet.run("slices").copy_percent,
    }
    return table(["256 MiB"], ["of the copy's rate"],
                 ([title, f"{rate:.0f}%"] for title, rate in rates.items()))


def gain_row(sheet: Sheet, label: str, files: Sequence[str], sizes: Sequence[int],
             **where: object) -> list[str]:
    """Allfold's times, and its speed-up over the best of the files' peers."""
    return [label, *(digits(sheet.run(files[0], size=size, **where).allfold) for size in sizes),
            over_best(sheet.results(files, **where))]


def pool_times(sheet: Sheet) -> str:
    sizes = (4 * KIB, 64 * KIB, MIB, 16 * MIB)
    rows = (("pool, 2", "pool", 2), ("pool, 8", "pool", 8), ("pool, 2, MPS", "pool-mps", 2),
            ("managed, 2", "managed", 2))
    return table(["memory, ranks"], [*map(size_text, sizes), "against the best peer"],
                 (gain_row(sheet, label, gpu_files(name)[:2], sizes, ranks=ranks)
                  for label, name, ranks in rows))


def host_times(sheet: Sheet) -> str:
    return times(sheet, ("host-ob1", "host-ucc", "host-mpich"), (8, 16),
                 (8, 512, 8 * KIB, 128 * KIB, 2 * MIB, 64 * MIB))


def host_gains(sheet: Sheet) -> str:
    return by_ranks(HOST_RANKS, {
        "against Open MPI": lambda n: over_stock(sheet.results(HOST_FILES, ranks=n)),
        "against the best peer": lambda n: over_best(sheet.results(HOST_FILES, ranks=n)),
    })


def small_host_gain(sheet: Sheet) -> str:
    gain = over_stock(sheet.results(["small-host"]))
    return f"On the small host, 2 ranks reach {gain} against Open MPI 4.1.\n"


def host_modes(sheet: Sheet) -> str:
    def added(n: int) -> str:
        run = sheet.run("modes", ranks=n, mode="pass-through")
        return f"{(run.allfold - run.peer) * 1000:+.0f} ns"

    def of_eight(text: str) -> Callable[[int], str]:
        return lambda n: text if n == 8 else ""

    large = [sheet.run("large", size=size * MIB).allfold / size for size in (64, 640)]
    return by_ranks((2, 8), {
        "one `int` maximum": lambda n: gain(sheet, "one", ranks=n, call="int MAX"),
        "one `double` sum": lambda n: gain(sheet, "one", ranks=n, call="double SUM"),
        "a process's first 1,000 small calls":
            lambda n: gain(sheet, "modes", ranks=n, mode="short-run-first"),
        "make a communicator, call once, free it":
            lambda n: gain(sheet, "modes", ranks=n, mode="communicator"),
        "a call that goes to the MPI": added,
        "all ranks on 2 cores": of_eight(over_stock(sheet.results(["crowded"]))),
        "64 MiB, of the time in which every rank copies its own buffer":
            of_eight(f"{100 / sheet.run('large', size=64 * MIB).copy_percent:.2f}"),
        "µs for each MiB, at 64 and at 640 MiB": of_eight(", ".join(map(digits, large))),
    })


def node_times(memory: str, sizes: Sequence[int]) -> Callable[[Sheet], str]:
    return lambda sheet: table(
        [f"{memory}, nodes × ranks"], [*map(size_text, sizes), "against Open MPI"],
        (gain_row(sheet, f"{hosts.count(',') + 1} × {hosts.split(',')[0]}",
                  [f"nodes-{memory.lower()}-{hosts}"], sizes) for hosts in HOSTS))


def reproducible_cost(sheet: Sheet) -> str:
    plain = sheet.file("nodes-host-8,8")
    costs = [run.allfold / plain[case].allfold
             for case, run in sheet.file("nodes-reproducible").items()]
    return (f"With `ALLFOLD_REPRODUCIBLE=1`, 2 × 8 takes {digits(statistics.geometric_mean(costs))}"
            f" times as long in geometric mean, and at most {digits(max(costs))}.\n")


def by_memory(rows: Iterable[tuple[str, str, str]]) -> Callable[[Sheet], str]:
    """Each row is a title, the name of its files, and a collective."""
    return lambda sheet: table([""], ["host, 2 ranks", "host, 8", "GPU, 2", "GPU, 8"], (
        [title, *(over_stock(sheet.results([f"{name}-{memory}"], ranks=n, collective=call))
                  for memory in ("host", "gpu") for n in (2, 8))] for title, name, call in rows))


def named_calls(name: str, calls: Sequence[str]) -> list[tuple[str, str, str]]:
    return [(f"`MPI_{call.capitalize().replace('-', '_')}`", name, call) for call in calls]


def move_gains(sheet: Sheet) -> str:
    files = [f"moves-host-{peer}" for peer in ("ob1", "ucc", "mpich")]
    rows = [*((title, call, "collective") for title, _, call in named_calls("moves", MOVES)),
            ("a late root: from its coming until all have the data", "bcast", "late-root"),
            ("a late root: its own time", "bcast", "late-root-late"),
            ("late receivers: the root's time", "bcast", "late-receivers"),
            ("late receivers: their own time", "bcast", "late-receivers-late")]
    return table(["host"], [f"{n} ranks, against {peer}" for n in MOVE_RANKS
                            for peer in ("Open MPI", "the best peer")], (
        [title, *(over(sheet.results(files, ranks=n, collective=call, mode=mode))
                  for n in MOVE_RANKS for over in (over_stock, over_best))]
        for title, call, mode in rows))


def gpu_move_gains(sheet: Sheet) -> str:
    columns = {f"{n} ranks{how}": (gpu_files(name), n) for n in MOVE_GPU_RANKS
               for name, how in (("moves-gpu", ""), ("moves-mps", ", MPS"))}
    return table(["GPU, against the best peer"], list(columns), (
        [title, *(over_best(sheet.results(files, ranks=n, collective=call))
                  for files, n in columns.values())]
        for title, _, call in named_calls("moves", MOVES[1:])))


def watched_cost(sheet: Sheet) -> str:
    run = sheet.run("watched", call="float")
    return (f"With no option set, a collective that is only watched takes "
            f"{(run.allfold - run.peer) * 1000:z.0f} ns longer.\n")


def request_gains(sheet: Sheet) -> str:
    def over_mpi(mode: str) -> Callable[[int], str]:
        return lambda n: over_stock(sheet.results(["requests-host"], ranks=n, mode=mode))

    def of_blocking(memory: str, mode: str, sizes: range) -> Callable[[int], str]:
        return lambda n: digits(statistics.geometric_mean(
            result.own.step_ratio
            for result in sheet.results([f"requests-{memory}"], ranks=n, mode=mode)
            if result.case.size in sizes))

    spans = {"host, up to 2 KiB": ("host", range(4 * KIB)),
             "host, above": ("host", range(4 * KIB, 32 * MIB)), "GPU": ("gpu", range(32 * MIB))}
    return by_ranks((2, 8), {
        **{f"{mode}, host, against Open MPI's": over_mpi(mode) for mode in REQUEST_MODES},
        **{f"{mode}, of the blocking call's time: {title}": of_blocking(memory, mode, sizes)
           for mode in REQUEST_MODES for title, (memory, sizes) in spans.items()}})


def overlap(sheet: Sheet) -> str:
    sizes = (MIB, 4 * MIB, 16 * MIB, 64 * MIB)

    def hidden(memory: str, ranks: int, size: int) -> str:
        left = sheet.run(f"overlap-{memory}", ranks=ranks, size=size).step_ratio
        return f"{100 * (1 - left):z.0f}%"

    return table(["buffers, ranks"], list(map(size_text, sizes)), (
        [f"{title}, {n}", *(hidden(memory, n, size) for size in sizes)]
        for title, memory in (("host", "host"), ("GPU", "gpu")) for n in (2, 8)))


def api_rates(sheet: Sheet) -> str:
    least = min(sheet.run("api-types", collective=call, call=f"{name} SUM", ranks=n).copy_percent
                for call in API for name in API_TYPES for n in (2, 3))
    host, gpu = (over_stock(sheet.results([f"api-{memory}"])) for memory in ("host", "gpu"))
    return (f"`allfold_allreduce` has {host} the speed of Allfold's `MPI_Allreduce` on the"
            f" host, and {gpu} on the GPU.\nThere, at 256 MiB, its sums, weighted sums and averages"
            f" of floats of 8 to 32 bits reach at least {least:.0f}% of a copy's rate.\n")


def check_costs(memory: str, label: str, sizes: Sequence[int]) -> Callable[[Sheet], str]:
    def cost(sheet: Sheet, call: str, size: int) -> str:
        off, on = (sheet.run(f"check-{memory}-{check}", call=call, size=size).allfold
                   for check in ("off", "nan"))
        if size >= MIB:
            return f"{100 * (on / off - 1):+z.0f}%"
        return f"{on - off:+z.1f} µs" if memory == "gpu" else f"{(on - off) * 1000:+.0f} ns"

    return lambda sheet: table([label], list(map(size_text, sizes)), (
        [title, *(cost(sheet, call, size) for size in sizes)]
        for title, call in (("out of place", "float SUM"), ("in place", "float SUM in place"))))


def headline(sheet: Sheet) -> str:
    def row(title: str, files: Sequence[str], size: int) -> list[str]:
        runs = [sheet.run(file, size=size, ranks=8) for file in files]
        return [f"{title}, {size_text(size)}",
                *map(digits, (runs[0].allfold, runs[0].peer, min(run.peer for run in runs)))]

    return table(["8 ranks"], ["Allfold", "Open MPI", "the best MPI"], [
        row("GPU buffers under MPS", gpu_files("mps"), 4 * KIB),
        row("GPU buffers under MPS", ["mps-ucx", "mps-ucc"], 16 * MIB),  # ob1 has no such size
        *(row("host buffers", HOST_FILES, size) for size in (8, 64 * MIB))])


TABLES: dict[str, Callable[[Sheet], str]] = {
    "headline": headline,
    "gpu-times": gpu_times("gpu"),
    "mps-times": gpu_times("mps"),
    "gpu-gains": gpu_gains,
    "gpu-rates": gpu_rates,
    "pool-times": pool_times,
    "host-times": host_times,
    "host-gains": host_gains,
    "small-host": small_host_gain,
    "host-modes": host_modes,
    "nodes-host": node_times("host", (8, 2 * KIB, 32 * KIB, 512 * KIB, 2 * MIB, 64 * MIB)),
    "nodes-gpu": node_times("GPU", (16, 4 * KIB, 64 * KIB, MIB, 4 * MIB, 64 * MIB)),
    "nodes-reproducible": reproducible_cost,
    "family": by_memory(named_calls("family", FAMILY)),
    "scans-and-users": by_memory([*named_calls("scans", ("scan", "exscan")),
                                  ("`MPI_Allreduce` with a user's sum", "users", "allreduce")]),
    "moves-host": move_gains,
    "moves-gpu": gpu_move_gains,
    "watched": watched_cost,
    "requests": request_gains,
    "overlap": overlap,
    "api": api_rates,
    "checks-gpu": check_costs("gpu", "GPU, 4 ranks", (16, 4 * KIB, 64 * KIB, 16 * MIB, 256 * MIB)),
    "checks-host": check_costs("host", "host, 8 ranks", (8, 512, 16 * MIB, 64 * MIB)),
}
