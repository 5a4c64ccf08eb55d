"""Allfold's reductions, on NumPy, CuPy and PyTorch arrays. docs/api.md has the details.

Any other array that has DLPack or the buffer protocol will do too. It must be contiguous. A call
comes after the work in the array library's current stream, and releases the GIL while it waits.
`comm` is an mpi4py communicator, and by default the world. NumPy has bfloat16 and fp8 through
ml_dtypes. But for CuPy's and PyTorch's, a DLPack array can be written only if it says so, which
takes DLPack 1.0. Masked arrays are refused.

Every rank of a job must import this. The import does not initialize MPI; the first call does. The
library is found through allfold-run, LD_LIBRARY_PATH, or an allfold-run on the PATH. In a job that
allfold-run has not started:
- GPU buffers do not stay mapped, so large calls on them are slower;
- mpi4py's own calls are served only if this is imported before mpi4py.MPI;
- the import is collective if MPI is initialized already; see also `init`.
"""

from __future__ import annotations

from ctypes import byref, c_double, c_int64
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar, overload

from allfold import _library
from allfold._arrays import Operand, read, reader_of, readers, stream_reader_of, stream_readers
from allfold._errors import BadValueError, Error, error_of
from allfold._library import (
    CHECKS,
    FOLDS,
    SIZES,
    TOTALS,
    bare_allreduce,
    bare_allreduce_enqueue,
    handle_of,
    library,
    mpi,
    word,
    words,
)

if TYPE_CHECKING:
    from mpi4py import MPI

__version__ = "0.2.0"
__all__ = [
    "BadValueError",
    "BadValues",
    "Error",
    "allreduce",
    "check",
    "dot",
    "init",
    "last_route",
    "stream_query",
    "total",
]

_Array = TypeVar("_Array")
_Fold = Literal["sum", "prod", "min", "max", "avg"]


class BadValues(NamedTuple):
    """What `check` has found. True if that is anything."""

    found: int
    first: int | None  # counts from 0 through the flattened array

    def __bool__(self) -> bool:
        return self.found > 0


def _look_up(parameter: str, name: str, names: dict[str, int]) -> int:
    if name not in names:
        choices = ", ".join(map(repr, names))
        raise ValueError(f"{parameter} must be one of {choices}, not {name!r}") from None
    return names[name]


def _require_alike(one: Operand, other: Operand, names: str) -> None:
    if one[2] != other[2]:
        raise TypeError(f"{names} differ in type")
    if one[1] != other[1]:
        raise ValueError(f"{names} differ in size: they have {one[1]} and {other[1]} elements")


# By operator: the enumerator, and the send buffer and communicator of a call that names neither.
_defaults: dict[str, tuple[int, object, object]] = {}


def _defaults_of(op: str) -> tuple[int, object, object]:
    fold = _look_up("op", op, FOLDS)
    return _defaults.setdefault(op, (fold, word(mpi().in_place), word(mpi().world)))


@overload
def allreduce(
    x: _Array, op: _Fold = ..., *, out: None = ..., comm: MPI.Comm | None = ..., stream: Any = ...
) -> _Array: ...
@overload
def allreduce(
    x: object, op: _Fold = ..., *, out: _Array, comm: MPI.Comm | None = ..., stream: Any = ...
) -> _Array: ...
def allreduce(
    x: Any, op: _Fold = "sum", *, out: Any = None, comm: MPI.Comm | None = None, stream: Any = None
) -> Any:
    """Folds `x` over the ranks, element by element, into `out` or else in place. Returns that.

    With `stream`, a CUDA stream or its handle, the call is enqueued there and waits for no GPU.
    That stream first waits for the current one. A tensor may be freed at once if the stream is one
    of PyTorch's own; else keep the arrays until the stream has passed the call.
    """
    # A small call is mostly this function, so what has been seen costs a look-up and not a call.
    result = x if out is None else out
    try:
        fold, send, handle = _defaults[op]
        reader = readers[type(result)]
        queue = None if stream is None else stream_readers[type(stream)](stream)
    except KeyError:
        fold, send, handle = _defaults_of(op)
        reader = reader_of(result)
        queue = None if stream is None else stream_reader_of(stream)(stream)
    if comm is not None:
        handle = word(handle_of(comm))
    target = reader(result, True, queue, stream)
    address, count, kind, _ = target
    if result is not x:
        source = reader_of(x)(x, False, queue, stream)
        _require_alike(source, target, "x and out")
        if source[0] != address:
            if abs(source[0] - address) < count * SIZES[kind]:
                raise ValueError("x and out overlap, but are not the same")
            send = word(source[0])
    try:
        receive, length, place = words[address], words[count], words[queue]
    except KeyError:
        receive, length, place = word(address), word(count), word(queue)
    if queue is None:
        code = bare_allreduce(send, receive, length, kind, fold, handle)
    else:
        code = bare_allreduce_enqueue(send, receive, length, kind, fold, handle, place)
    if code:
        raise error_of(code)
    return result


def total(
    x: object,
    op: Literal["sum", "min", "max", "sum_of_squares"] = "sum",
    *,
    comm: MPI.Comm | None = None,
) -> float:
    """Of all elements of all ranks, whose arrays may differ in size."""
    fold, handle, value = _look_up("op", op, TOTALS), handle_of(comm), c_double()
    operand = read(x)
    if code := library.allfold_total(*operand[:3], fold, byref(value), handle):
        raise error_of(code)
    return value.value


def dot(x: object, y: object, *, comm: MPI.Comm | None = None) -> float:
    """The dot product of two real vectors, of which each rank has a part."""
    handle, value = handle_of(comm), c_double()
    left, right = read(x), read(y)
    _require_alike(left, right, "x and y")
    if code := library.allfold_dot(left[0], *right[:3], byref(value), handle):
        raise error_of(code)
    return value.value


def check(x: object, what: Literal["nan", "finite"] = "nan") -> BadValues:
    """Looks for NaNs in this rank's array, or with "finite" for infinities too. Not collective."""
    sought, found, first = _look_up("what", what, CHECKS), c_int64(), c_int64()
    mpi()
    operand = read(x)
    if code := library.allfold_check(*operand[:3], sought, byref(found), byref(first)):
        raise error_of(code)
    return BadValues(found.value, first.value if found.value else None)


def stream_query(*, comm: MPI.Comm | None = None) -> None:
    """Collective: raises what enqueued calls have met on the GPU so far. It waits for none."""
    if code := library.allfold_stream_query(handle_of(comm)):
        raise error_of(code)


def last_route() -> str:
    """The route of this thread's last reduction, such as "host"; "" before the first."""
    mpi()
    route: bytes = library.allfold_last_route()
    return route.decode()


def init() -> None:
    """Collective over the world: starts MPI and Allfold, unless they run.

    Needed only without allfold-run, if the MPI was loaded before this package and initialized
    after it.
    """
    mpi()
    _library.start()


_library.start_if_mpi_runs()
