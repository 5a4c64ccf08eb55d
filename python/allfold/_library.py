"""Finds liballfold.so, declares what the package uses of allfold.h, and starts MPI."""

from __future__ import annotations

import ctypes
import functools
import os
import shutil
import sys
from collections.abc import Iterator
from ctypes import c_char_p, c_int, c_void_p
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from mpi4py import MPI

SONAME = "liballfold.so.0"

# The enumerators of allfold.h. Types have the names that NumPy and PyTorch give them.
TYPES = {
    "int8": 1,
    "uint8": 2,
    "int16": 3,
    "uint16": 4,
    "int32": 5,
    "uint32": 6,
    "int64": 7,
    "uint64": 8,
    "float32": 9,
    "float64": 10,
    "float16": 11,
    "bfloat16": 12,
    "float8_e4m3fn": 13,
    "float8_e5m2": 14,
    "complex64": 15,
    "complex128": 16,
}
SIZES = dict(zip(TYPES.values(), (1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 2, 2, 1, 1, 8, 16)))
FOLDS = {"sum": 101, "prod": 102, "min": 103, "max": 104, "avg": 105}
TOTALS = {"sum": 101, "min": 103, "max": 104, "sum_of_squares": 106}
CHECKS = {"nan": 201, "finite": 202}

# Each function's result, and the number of its parameters. The library takes every argument as one
# machine word, whatever MPI_Comm is; and ctypes makes a pointer of an int much sooner than a c_int.
_SIGNATURES = {
    "allfold_init": (c_int, 0),
    "allfold_allreduce": (c_int, 6),
    "allfold_allreduce_enqueue": (c_int, 7),
    "allfold_reduce_scatter_enqueue": (c_int, 7),
    "allfold_allgather_enqueue": (c_int, 6),
    "allfold_bcast_enqueue": (c_int, 6),
    "allfold_stream_query": (c_int, 1),
    "allfold_total": (c_int, 6),
    "allfold_dot": (c_int, 6),
    "allfold_check": (c_int, 6),
    "allfold_last_bad_value": (None, 2),
    "allfold_last_route": (c_char_p, 0),
}


def _places() -> Iterator[str]:
    yield str(Path(__file__).with_name(SONAME))  # `make install` puts a link there
    yield SONAME
    tool = shutil.which("allfold-run")
    if tool is not None:
        for folder in "lib", "lib64", ".libs":
            yield str(Path(tool).resolve().parents[1] / folder / SONAME)


def _open() -> ctypes.CDLL:
    try:
        return ctypes.CDLL(SONAME, os.RTLD_NOLOAD)
    except OSError:
        pass
    # As a global library it gets mpi4py's calls, MPI_Init among them. Once mpi4py is bound to the
    # MPI that is too late, and modules that are still to come should go the same way as mpi4py.
    mode = os.RTLD_LOCAL if "mpi4py.MPI" in sys.modules else os.RTLD_GLOBAL
    faults = []
    for place in _places():
        try:
            return ctypes.CDLL(place, mode)
        except OSError as fault:
            faults.append(f"\n  {fault}")
    raise ImportError(
        f"cannot load {SONAME}, which is not part of this package. Install Allfold with "
        "`make install`; then start Python through allfold-run, or put its bin folder on PATH or "
        f"its lib folder on LD_LIBRARY_PATH. Tried:{''.join(faults)}",
        name="allfold",
    )


def _declare(file: ctypes.CDLL) -> SimpleNamespace:
    if not all(hasattr(file, name) for name in _SIGNATURES):
        raise ImportError(
            f"{file._name} is older than this package: install both from one release",
            name="allfold",
        )
    functions = {name: file[name] for name in _SIGNATURES}
    for name, (result, parameters) in _SIGNATURES.items():
        functions[name].restype, functions[name].argtypes = result, [c_void_p] * parameters
    return SimpleNamespace(**functions)


_file = _open()
library = _declare(_file)  # its functions release the GIL

# To convert the arguments is most of a small call. These two convert none: they take an enumerator
# as it is, and all else as a `word`.
bare_allreduce = _file["allfold_allreduce"]
bare_allreduce_enqueue = _file["allfold_allreduce_enqueue"]
words: dict[int | None, object] = {}  # those made lately, since a loop repeats its arguments
_MOST_WORDS = 4096


def word(value: int | None) -> object:
    if len(words) >= _MOST_WORDS:
        words.clear()
    return words.get(value) or words.setdefault(value, c_void_p.from_param(value))


def start() -> None:
    """Collective over the world, unless Allfold has seen MPI_Init."""
    if library.allfold_init() != 0:
        raise ImportError(
            "Allfold cannot serve mpi4py's MPI, and has said why on stderr. Build it with "
            "--with-other-mpis=PREFIX, where PREFIX is that MPI's",
            name="allfold",
        )


def start_if_mpi_runs() -> None:
    module = sys.modules.get("mpi4py.MPI")
    if module is not None and module.Is_initialized() and not module.Is_finalized():
        start()


class Mpi(NamedTuple):
    module: Any
    world: int
    in_place: int


@functools.cache
def mpi() -> Mpi:
    """To import mpi4py.MPI initializes MPI. That is put off until the first call, since a data
    loader's worker imports the script again, and must not."""
    is_first = "mpi4py.MPI" not in sys.modules
    from mpi4py import MPI

    if not MPI.Is_initialized() or MPI.Is_finalized():
        raise RuntimeError("Allfold needs MPI, which is not initialized or has been finalized")
    if is_first:
        start()
    return Mpi(MPI, MPI._handleof(MPI.COMM_WORLD), int(MPI.IN_PLACE))


def handle_of(comm: MPI.Comm | None) -> int:
    module, world, _ = mpi()
    if comm is None:
        return world
    if not isinstance(comm, module.Comm):
        raise TypeError(f"comm must be an mpi4py communicator, not {type(comm).__name__}")
    handle: int = module._handleof(comm)
    return handle
