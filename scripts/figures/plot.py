"""The picture of the README and of the performance page."""

import subprocess

from figures.bench_tables import PEER_NAMES
from figures.results import size_text
from figures.sheet import Sheet

COLOURS = {"Allfold": "#0b62d6", "Open MPI": "#d9730d", "UCC": "#2e8b57", "MPICH": "#8e44ad"}
RANKS = 8


def panel(sheet: Sheet, title: str, files: list[str]) -> str:
    runs = {file: sheet.results([file], ranks=RANKS, call="float SUM") for file in files}
    lines = {"Allfold": [(it.case.size, it.own.allfold) for it in runs[files[0]]]}
    for file, results in runs.items():
        lines[PEER_NAMES[file.split("-")[1]]] = [(it.case.size, it.own.peer) for it in results]
    sizes = [size for size, _ in lines["Allfold"]]
    tics = ", ".join(f"'{size_text(size)}' {size}" for size in sizes[::2])
    plots = ", ".join(f"'-' with linespoints linecolor '{COLOURS[name]}' pointtype {7 + 2 * index} "
                      f"pointsize 0.5 linewidth {3 if index == 0 else 1.5} title '{name}'"
                      for index, name in enumerate(lines))
    data = "".join("".join(f"{size} {time}\n" for size, time in line) + "e\n"
                   for line in lines.values())
    times = [time for line in lines.values() for _, time in line]
    return (f"set title '{title}, {RANKS} ranks'\nset xtics ({tics})\n"
            f"set yrange [{min(times) / 3}:{max(times) * 3}]\n"
            f"set xrange [{sizes[0] / 2}:{sizes[-1] * 2}]\nplot {plots}\n{data}")


def draw(sheet: Sheet) -> bytes:
    script = ("set terminal svg size 1100,400 font 'sans-serif,13' background 'white' noenhanced\n"
              "set logscale xy\nset grid\nunset mytics\nset key top left reverse Left\n"
              "set ytics ('0.1 µs' 0.1, '1 µs' 1, '10 µs' 10, '100 µs' 100, '1 ms' 1e3, "
              "'10 ms' 1e4, '100 ms' 1e5, '1 s' 1e6)\nset multiplot layout 1,2\n"
              + panel(sheet, "GPU buffers, one H100 under MPS", ["mps-ucx", "mps-ucc"])
              + panel(sheet, "Host buffers, 16 Xeon cores", ["host-ob1", "host-ucc", "host-mpich"])
              + "unset multiplot\n")
    return subprocess.run(["gnuplot", "--default-settings"], input=script.encode(),
                          stdout=subprocess.PIPE, check=True).stdout
