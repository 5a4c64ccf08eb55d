"""The library's error codes, as exceptions."""

from __future__ import annotations

from ctypes import byref, c_int, c_int64

from allfold._library import library, mpi


class Error(RuntimeError):
    """A call has failed in the library. `code` is its MPI error code."""

    code = 0
    rank: int | None = None
    element: int | None = None


class BadValueError(Error):
    """ALLFOLD_CHECK has found a NaN or an infinity. All ranks get this, and can go on.

    `rank` has supplied the value, or is None if the fold has made it of good ones. `element` counts
    from 0 through the flattened array.
    """

    element: int


def _bad_value() -> BadValueError:
    rank, element = c_int(), c_int64()
    library.allfold_last_bad_value(byref(rank), byref(element))
    where = f"in the input of rank {rank.value}" if rank.value >= 0 else "made by the fold"
    error = BadValueError(f"NaN or infinity {where}, at element {element.value} (ALLFOLD_CHECK)")
    error.rank = rank.value if rank.value >= 0 else None
    error.element = element.value
    return error


def error_of(code: int) -> Error:
    """For the code that this thread's last call has returned."""
    text: str = mpi().module.Get_error_string(code)
    # The class cannot tell: MPI_ERR_BUFFER has other causes, and MPICH 4 gives none of MPI's own.
    error = _bad_value() if "(ALLFOLD_CHECK)" in text else Error(text.removeprefix("allfold: "))
    error.code = code
    return error
