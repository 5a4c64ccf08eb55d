"""Includes point one way, and neither includes nor calls form a cycle.

    includes.py SOURCE
"""
import graphlib
import os
import re
import sys
from pathlib import Path

# Each may include those before it.
LAYERS = ["device/allfold/", "device/", "src/base/", "src/config/", "src/topo/", "src/simd/",
          "src/plan/", "src/shm/", "src/cuda/", "src/check/", "src/report/", "src/route/route.",
          "src/route/host/", "src/route/gpu/", "src/route/nodes/", "src/run.", "mpi/", "tools/"]

# Who may reach an outside header, also through other headers.
REACH = {
    r"mpi(-ext)?\.h": r"mpi/(?!front/)|tools/(bench|info)/",
    # The tools talk to the driver themselves: for their buffers, and to list the GPUs.
    r"cuda\.h": r"src/(cuda|route/gpu)/|tools/bench/(driver|memory_gpu|stream_gpu)\."
                r"|tools/(bind/visible|info/build|info/machine)\.c",
    r"cuda_runtime.*\.h": r"device/",
}

# Includes that break each rule. The test adds them in turn, and must object.
WRONG = [
    ("src/plan/plan.c", "mpi/errors.h", "lies above"),
    ("src/plan/plan.c", "tests/support/reference.h", "lies above"),
    ("src/route/host/route.c", "src/route/gpu/route.h", "lies above"),
    ("src/shm/team.c", "src/run.h", "lies above"),
    ("src/loose.c", "src/base/sizes.h", "lies in no layer"),
    ("src/plan/call.h", "src/plan/plan.h", "a cycle"),
    ("src/plan/plan.c", "<mpi.h>", "includes <mpi.h>"),
    ("mpi/front/chain.c", "mpi/pmpi.h", "includes <mpi.h> through"),
    ("src/route/nodes/route.c", "src/cuda/context.h", "includes <cuda.h> through"),
]

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(["<])([^">]+)[">]', re.MULTILINE)
NOT_CODE = re.compile(r"""/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL)
# The name that a line in the first column defines: a function's or a variable's.
FUNCTION = re.compile(r"^\w[^\n;=]*?\b([a-z]\w*)\((?!\()[^;{}]*\)\n\{", re.MULTILINE)
VARIABLE = re.compile(r"^(?!extern|typedef|(?:struct|union|enum) \w+;)\w[\w *]*?\b([a-z]\w*)"
                      r"(?:\[\w*\])*(?: =|;| __attribute__\(\(tls)", re.MULTILINE)
# A name counts as a use unless it is a member's or a tag, or stands in a prototype or a struct.
DECLARATION = re.compile(r"^(?:extern [^;]*|\w[^\n;={]*\([^;{}]*\)|struct \w+ \{.*?^\});",
                         re.MULTILINE | re.DOTALL)
NAME = re.compile(r"(?<![.\w])(?<!->)(?<!struct )(?<!enum )[a-z]\w*\(?")


def place(file):
    return next((i for i, layer in enumerate(LAYERS) if file.startswith(layer)), None)


def resolve(file, mark, name):
    """The file of the tree that an include names; else the name itself, in angle brackets."""
    folders = [os.path.dirname(file)] if mark == '"' else []
    for folder in folders + ["", "device", "mpi"]:
        path = os.path.normpath(os.path.join(folder, name))
        if os.path.isfile(path) and path != "config.h":
            return path
    return f"<{name}>"


def read_sources():
    return {str(path): path.read_text() for folder in ("device", "src", "mpi", "tools", "tests")
            for path in Path(folder).rglob("*") if path.suffix in (".c", ".h", ".cu", ".cuh")}


def module_of(file):
    """x.c and x.h are one module."""
    return os.path.splitext(file)[0]


def calls_among(sources):
    """For each module, those whose functions it calls or whose variables it names."""
    code = {file: NOT_CODE.sub(" ", text) for file, text in sources.items()}
    owners, private = {}, {file: set() for file in code}
    for file, text in code.items():
        for found in [*FUNCTION.finditer(text), *VARIABLE.finditer(text)]:
            name = found[1] + ("(" if found.re is FUNCTION else "")
            if file.endswith(".c") and "static " in found[0]:
                private[file].add(name)
            else:
                owners.setdefault(name, set()).add(module_of(file))
    calls = {module_of(file): set() for file in code}
    for file, text in code.items():
        for name in set(NAME.findall(DECLARATION.sub("", text))) - private[file]:
            if module_of(file) not in owners.get(name, ()):
                calls[module_of(file)].update(owners.get(name, ()))
    return calls


def cycles(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield "a cycle: " + " -> ".join(reversed(error.args[1]))


def faults(graph):
    for cycle in cycles(graph):
        yield cycle
        return
    reached = {}  # for each file, all that it includes, and the first step there
    for file in graphlib.TopologicalSorter(graph).static_order():
        reached[file] = {far: near for near in graph.get(file, [])
                         for far in [*reached[near], near]}
        if file.startswith(("<", "tests/")):
            continue
        if place(file) is None:
            yield f"{file} lies in no layer"
            continue
        for near in graph.get(file, []):
            if near[0] != "<" and (place(near) is None or place(near) > place(file)):
                yield f"{file} includes {near}, which lies above it"
        for header, allowed in REACH.items():
            for far, near in reached[file].items():
                if re.fullmatch(f"<{header}>", far) and not re.match(allowed, file):
                    yield f"{file} includes {far}" + (f" through {near}" if near != far else "")


os.chdir(sys.argv[1])
sources = read_sources()
graph = {file: [resolve(file, *found) for found in INCLUDE.findall(text)]
         for file, text in sources.items()}
assert "<mpi.h>" in graph["mpi/allfold.h"] and "device/fold_types.h" in graph["src/base/fold.h"]
for file, header, words in WRONG:
    wrong = {**graph, file: graph.get(file, []) + [header]}
    assert any(words in fault for fault in faults(wrong)), header

# Names are unique only within one library or program.
calls = {}
for folders in ["src", "mpi/(?!front)", "mpi/front", "tools/bench", "tools/bind", "tools/info"]:
    calls.update(calls_among({f: text for f, text in sources.items() if re.match(folders, f)}))
assert "src/shm/run_ahead" in calls["src/shm/meeting"] and "mpi/lifecycle" in calls["mpi/comm"]
assert any(cycles({**calls, "src/shm/mismatch": {"src/shm/meeting"}}))
assert any(cycles({**calls, "mpi/front/chain": {"mpi/front/exports"}}))
sys.exit("\n".join([*faults(graph), *cycles(calls)]) or 0)
