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

# Likewise among the folders of src/. The files beside them serve all, and call into all.
PARTS = ["src/route/host", "src/route/gpu", "src/route/nodes"]

# Who may reach an outside header, also through other headers.
REACH = {
    r"mpi(-ext)?\.h": r"mpi/(?!front/)|tools/(bench|info)/",
    # The tools talk to the driver themselves: for their buffers, and to list the GPUs.
    r"cuda\.h": r"src/cuda/|src/route/gpu/|tools/(bench/memory_gpu|bind/visible|info/(build|machine))\.c",
    r"cuda_runtime.*\.h": r"device/",
}

# Includes that break each rule. The test adds them in turn, and must object.
WRONG = [
    ("src/plan/plan.c", "mpi/errors.h", "lies above"),
    ("src/plan/plan.c", "tests/support/reference.h", "lies above"),
    ("src/route/host/route.c", "src/cuda/gpu.h", "lies above"),
    ("src/plan/call.h", "src/shm/team.h", "a cycle"),
    ("src/plan/plan.c", "<mpi.h>", "includes <mpi.h>"),
    ("mpi/front/chain.c", "mpi/pmpi.h", "includes <mpi.h> through"),
    ("src/route/nodes/route.c", "src/cuda/context.h", "includes <cuda.h> through"),
]

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(["<])([^">]+)[">]', re.MULTILINE)


def place(file, folders):
    return next((i for i, folder in enumerate(folders) if file.startswith(folder + "/")), None)


def lies_above(header, file):
    if place(header, PARTS) is not None and place(file, PARTS) is not None:
        return place(header, PARTS) > place(file, PARTS)
    return place(header, LAYERS) is None or place(header, LAYERS) > place(file, LAYERS)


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
        if place(file, LAYERS) is None:
            continue
        for near in graph.get(file, []):
            if near[0] != "<" and lies_above(near, file):
                yield f"{file} includes {near}, which lies above it"
        for header, allowed in REACH.items():
            for far, near in reached[file].items():
                if re.fullmatch(f"<{header}>", far) and not re.match(allowed, file):
                    yield f"{file} includes {far}" + (f" through {near}" if near != far else "")


os.chdir(sys.argv[1])
graph = read_graph()
assert "<mpi.h>" in graph["mpi/allfold.h"] and "device/fold_types.h" in graph["src/base/fold.h"]
for file, header, words in WRONG:
    assert any(words in fault for fault in faults({**graph, file: graph[file] + [header]})), header
sys.exit("\n".join(faults(graph)) or 0)
