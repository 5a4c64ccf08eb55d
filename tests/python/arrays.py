"""The package on host arrays. With TEST_MPI_FIRST it is imported after MPI is initialized."""

import array
import ctypes
import functools
import math
import mmap
import os
import pickle
import threading
import time

import numpy
from common import raises, run, same

if "TEST_MPI_FIRST" in os.environ:
    from mpi4py import MPI

import allfold
from mpi4py import MPI

world = MPI.COMM_WORLD
rank, ranks = world.rank, world.size
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
REALS = ["float16", "float32", "float64"]
COMPLEX = ["complex64", "complex128"]
FOLDS = {"sum": numpy.add, "prod": numpy.multiply, "min": numpy.minimum, "max": numpy.maximum}


def input_of(who, dtype, count=1000):
    """Integers cover both signs, and wrap. Complex parts are whole, so products are exact."""
    random = numpy.random.default_rng([who, count])
    if dtype in INTEGERS:
        return random.integers(-100, 100, count).astype(dtype)
    if dtype in COMPLEX:
        return (random.integers(-9, 9, count) + 1j * random.integers(-9, 9, count)).astype(dtype)
    return random.uniform(-2, 2, count).astype(dtype)


def expected(op, dtype, count=1000, members=None):
    inputs = [input_of(who, dtype, count) for who in members or range(ranks)]
    if dtype not in [*INTEGERS, *COMPLEX, "float64"]:
        inputs = [values.astype("float32") for values in inputs]
    result = functools.reduce(FOLDS["sum" if op == "avg" else op], inputs)
    if op == "avg":
        parts = result.view(result.real.dtype)
        parts /= len(inputs)
    return result.astype(dtype)


def expect_fold(op, dtype, count=1000):
    wanted = expected(op, dtype, count)
    x = input_of(rank, dtype, count)
    out = numpy.zeros_like(x)
    assert allfold.allreduce(x, op, out=out) is out
    assert (x == input_of(rank, dtype, count)).all(), "the input has changed"
    assert allfold.allreduce(x, op=op) is x
    assert (out == wanted).all() and (x == wanted).all(), f"{op} of {count} {dtype}"


def every_type_folds():
    for dtype in INTEGERS + REALS + COMPLEX:
        for op in ["sum", "prod"] if dtype in COMPLEX else FOLDS:
            expect_fold(op, dtype)
            same(allfold.last_route(), "host")
        if dtype not in INTEGERS:
            expect_fold("avg", dtype)
    for count in 0, 1, 300_000:
        expect_fold("sum", "float32", count)
    same(allfold.allreduce(numpy.array(2.0)), 2 * ranks)
    same(allfold.allreduce(numpy.ones((2, 3))).tolist(), [[ranks] * 3] * 2)


def narrow_floats_of_ml_dtypes_fold():
    import ml_dtypes  # noqa: F401, for it teaches NumPy the names

    for dtype in "bfloat16", "float8_e4m3fn", "float8_e5m2":
        for op in "sum", "max", "avg":
            expect_fold(op, dtype)


def a_communicator_is_taken():
    comm = world.Split(rank % 2)
    x = allfold.allreduce(input_of(rank, "float64"), comm=comm)
    assert (x == expected("sum", "float64", members=range(rank % 2, ranks, 2))).all()
    same(allfold.total(numpy.ones(5), comm=comm), 5 * comm.size)
    comm.Free()


class OnlyDlpack:
    def __init__(self, values):
        self.__dlpack__ = values.__dlpack__
        self.__dlpack_device__ = values.__dlpack_device__


def other_arrays_are_taken():
    same(list(allfold.allreduce(array.array("h", [-1, 2]))), [-ranks, 2 * ranks])
    same(list(allfold.allreduce((ctypes.c_double * 2)(0.5, rank), "max")), [0.5, ranks - 1])
    same(allfold.allreduce(bytes([1, 200]), "max", out=bytearray(2)), bytes([1, 200]))
    for dtype in INTEGERS + REALS + COMPLEX:
        x = input_of(rank, dtype).reshape(10, 1, 100)
        for source in memoryview(x), OnlyDlpack(x):
            out = allfold.allreduce(source, out=numpy.zeros_like(x))
            assert (out.ravel() == expected("sum", dtype)).all(), f"{dtype} in {source}"
    x = numpy.ones((4, 4))
    for source in memoryview(x.T), OnlyDlpack(x.T), OnlyDlpack(x[:, ::2]):
        with raises(ValueError, "not contiguous"):
            allfold.total(source)
    # Only DLPack 1 says whether an array is writable.
    if numpy.lib.NumpyVersion(numpy.__version__) >= "2.1.0":
        allfold.allreduce(OnlyDlpack(x[1:]))
        same(x[:, 0].tolist(), [1, ranks, ranks, ranks])
        x.flags.writeable = False
    with raises(ValueError, "not writable"):
        allfold.allreduce(OnlyDlpack(x))


def counts_and_addresses_keep_all_bits():
    x = numpy.frombuffer(mmap.mmap(-1, (1 << 32) + 5), "uint8")  # is never touched
    with raises(allfold.Error, "different counts"):
        allfold.allreduce(x if rank == 0 else x[:5])
    many = numpy.ones(5000)  # more addresses than the package remembers
    for at in range(len(many)):
        allfold.allreduce(many[at : at + 1])
    assert (many == ranks).all()


def totals_cover_all_ranks():
    parts = [numpy.arange(who * 7, dtype="float32") - 2.5 for who in range(ranks)]
    whole, own = numpy.concatenate(parts).tolist(), parts[rank]
    own.flags.writeable = False
    same(allfold.total(own), math.fsum(whole))
    same(allfold.total(own, "min"), min(whole))
    same(allfold.total(own, "max"), max(whole))
    same(allfold.total(own, "sum_of_squares"), math.fsum(value * value for value in whole))


def dot_products_are_exact():
    for dtype in ["int16", *REALS]:
        xs = [input_of(who, dtype, 100 * who) for who in range(ranks)]
        ys = [input_of(who + ranks, dtype, 100 * who) for who in range(ranks)]
        pairs = zip(numpy.concatenate(xs).tolist(), numpy.concatenate(ys).tolist())
        same(allfold.dot(xs[rank], ys[rank]), math.fsum(x * y for x, y in pairs))
    with raises(allfold.Error, "ALLFOLD_COMPLEX_FLOAT64"):
        allfold.dot(numpy.ones(2, complex), numpy.ones(2, complex))


def check_finds_bad_values():
    x = numpy.zeros((3, 4), "float16")
    assert not allfold.check(x)
    same(allfold.check(x), (0, None))
    x[0, 1], x[1, 2], x[2, 3] = math.inf, math.nan, math.nan
    if rank == 0:  # alone
        assert allfold.check(x)
        same(allfold.check(x), (2, 6))
        same(allfold.check(x, "finite"), (3, 1))


def bad_arguments_are_named():
    x = numpy.ones(8)
    frozen = numpy.ones(8)
    frozen.flags.writeable = False
    for kind, pattern, call in [
        (ValueError, "not contiguous", lambda: allfold.allreduce(x[::2])),
        (ValueError, "not contiguous", lambda: allfold.allreduce(x.reshape(2, 4).T)),
        (ValueError, "not contiguous", lambda: allfold.allreduce(x[::-1], out=x)),
        (ValueError, "not writable", lambda: allfold.allreduce(frozen)),
        (ValueError, "not writable", lambda: allfold.allreduce(x, out=frozen)),
        (ValueError, "not writable", lambda: allfold.allreduce(b"abc")),
        (ValueError, "overlap", lambda: allfold.allreduce(x[:4], out=x[3:7])),
        (ValueError, "8 and 4 elements", lambda: allfold.allreduce(x, out=numpy.ones(4))),
        (ValueError, "8 and 4 elements", lambda: allfold.dot(x, x[:4])),
        (TypeError, "differ in type", lambda: allfold.allreduce(x, out=numpy.ones(8, int))),
        (TypeError, "differ in type", lambda: allfold.dot(x, numpy.ones(8, int))),
        (TypeError, "no type for bool", lambda: allfold.allreduce(x > 0)),
        (TypeError, "no type for >f8", lambda: allfold.allreduce(x.astype(">f8"))),
        (TypeError, "format '>d'", lambda: allfold.total(memoryview(x.astype(">f8")))),
        (TypeError, "masked array", lambda: allfold.total(numpy.ma.masked_less(x, 0))),
        (TypeError, "list is no array", lambda: allfold.allreduce([1.0])),
        (TypeError, "mpi4py communicator", lambda: allfold.allreduce(x, comm=0)),
        (TypeError, "CUDA stream", lambda: allfold.allreduce(x, stream="side")),
        (ValueError, "'avg', not 'mean'", lambda: allfold.allreduce(x, "mean")),
        (ValueError, "not 'avg'", lambda: allfold.total(x, "avg")),
        (ValueError, "not 'inf'", lambda: allfold.check(x, "inf")),
        (allfold.Error, "AVG to ALLFOLD_INT64", lambda: allfold.allreduce(x.view(int), "avg")),
        (allfold.Error, "different counts", lambda: allfold.allreduce(x[: rank + 1])),
    ]:
        with raises(kind, pattern) as caught:
            call()
        assert getattr(caught[0], "element", None) is None
    same(x.tolist(), [1] * 8)
    same(allfold.allreduce(x[:4], out=x[4:]).tolist(), [ranks] * 4)
    same(allfold.allreduce(x[:4], out=x[:4]).tolist(), [ranks] * 4)


def a_nan_is_named_on_all_ranks():
    """Under ALLFOLD_CHECK=nan."""
    reverse = world.Split(0, -rank)
    for dtype, op, count in ("float32", "sum", 40), ("float16", "avg", 300_000):
        for comm, holder in (None, ranks - 1), (reverse, 0):
            x = numpy.ones(count, dtype)
            x[count - 3] = math.nan if rank == ranks - 1 else 1
            with raises(allfold.BadValueError, f"rank {holder}, at element {count - 3} ") as caught:
                allfold.allreduce(x, op, comm=comm)
            error = pickle.loads(pickle.dumps(caught[0]))
            same((error.rank, error.element), (holder, count - 3))
            expect_fold(op, dtype, count)
    with raises(allfold.BadValueError, "made by the fold") as caught:
        allfold.allreduce(numpy.array([1, -math.inf if rank else math.inf]))
    same((caught[0].rank, caught[0].element), (None, 1))


def other_threads_run_during_a_wait():
    """Rank 1 comes only once it has heard from a thread of rank 0's, which is in the call."""
    if rank == 0:
        threading.Thread(target=lambda: (time.sleep(0.2), world.send("come", 1))).start()
    elif rank == 1:
        world.recv(source=0)
    same(allfold.allreduce(numpy.ones(1))[0], ranks)


run(globals())
