"""Includes point one way, and no header includes itself through others.

    includes.py SOURCE
"""
import graphlib
import os
import re
import sys
from pathlib import Path

# Each may include those before it.
LAYERS = ["device/allfold", "device", "src", "mpi", "tools"]

# Who may reach an outside header, also through other headers.
REACH = {
    r"mpi(-ext)?\.h": r"mpi/|tools/(bench|info)/",
    # The tools talk to the driver themselves: for their buffers, and to list the GPUs.
    r"cuda\.h": r"src/gpu/|tools/(bench/memory_gpu|bind/visible|info/(build|machine))\.c",
    r"cuda_runtime.*\.h": r"device/",
}

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(["<])([^">]+)[">]', re.MULTILINE)


def layer(file):
    return next((i for i, folder in enumerate(LAYERS) if file.startswith(folder + "/")), None)


def resolve(file, mark, name):
    """The file of the tree that an include names; else the name itself, in angle brackets."""
    folders = [os.path.dirname(file)] if mark == '"' else []
    for folder in folders + ["", "device", "mpi"]:
        path = os.path.normpath(os.path.join(folder, name))
        if os.path.isfile(path) and path != "config.h":
            return path
    return f"<{name}>"


def read_graph():
    files = (str(path) for folder in LAYERS + ["tests"] for path in Path(folder).rglob("*")
             if path.suffix in (".c", ".h", ".cu", ".cuh"))
    return {file: [resolve(file, *found) for found in INCLUDE.findall(Path(file).read_text())]
            for file in files}


def faults(graph):
    try:
        order = list(graphlib.TopologicalSorter(graph).static_order())
    except graphlib.CycleError as error:
        yield "a cycle: " + " -> ".join(reversed(error.args[1]))
        return
    reached = {}  # for each file, all that it includes, and the first step there
    for file in order:
        reached[file] = {far: near for near in graph.get(file, [])
                         for far in [*reached[near], near]}
        if layer(file) is None:
            continue
        for near in graph.get(file, []):
            if near[0] != "<" and (layer(near) is None or layer(near) > layer(file)):
                yield f"{file} includes {near}, which lies above it"
        for header, allowed in REACH.items():
            for far, near in reached[file].items():
                if re.fullmatch(f"<{header}>", far) and not re.match(allowed, file):
                    yield f"{file} includes {far}" + (f" through {near}" if near != far else "")


os.chdir(sys.argv[1])
graph = read_graph()
assert "<mpi.h>" in graph["mpi/allfold.h"] and "device/fold_types.h" in graph["src/fold.h"]
sys.exit("\n".join(faults(graph)) or 0)
