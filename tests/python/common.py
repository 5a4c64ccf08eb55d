"""What the scripts of this folder share. Each runs the functions that its arguments name."""

import contextlib
import os
import re
import sys

DEVICE = os.environ.get("TEST_DEVICE", "cpu")


@contextlib.contextmanager
def raises(kind, pattern):
    """Yields a list, which gets the exception."""
    caught = []
    try:
        yield caught
    except kind as error:
        assert re.search(pattern, str(error)), f"{error!r} does not match {pattern!r}"
        caught.append(error)
    else:
        raise AssertionError(f"no {kind.__name__} that matches {pattern!r}")


def same(got, expected):
    assert got == expected, f"got {got!r}, expected {expected!r}"


def run(functions):
    from mpi4py import MPI
    from mpi4py.run import set_abort_status

    for name in sys.argv[1:]:
        try:
            functions[name]()
        except Exception as error:
            if "allfold.torch" not in sys.modules:  # which does that by itself
                set_abort_status(error)
            raise
        MPI.COMM_WORLD.Barrier()
        if MPI.COMM_WORLD.rank == 0:
            print("passed", name, flush=True)
