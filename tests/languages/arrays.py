"""mpi4py with NumPy, under allfold-run: each call's result and route."""

import ctypes

import numpy
from mpi4py import MPI

comm = MPI.COMM_WORLD
last_route = ctypes.CDLL(None).allfold_last_route
last_route.restype = ctypes.c_char_p

SUMS = [(MPI.SUM, numpy.add), (MPI.PROD, numpy.multiply)]
ORDERS = [(MPI.MIN, numpy.minimum), (MPI.MAX, numpy.maximum)]
BITS = [(MPI.BAND, numpy.bitwise_and), (MPI.BOR, numpy.bitwise_or), (MPI.BXOR, numpy.bitwise_xor)]
TRUTHS = [(MPI.LAND, numpy.logical_and), (MPI.LOR, numpy.logical_or), (MPI.LXOR, numpy.logical_xor)]
KINDS = {"bBhHiIlLqQ": SUMS + ORDERS + BITS, "fdg": SUMS + ORDERS, "FDG": SUMS, "?": TRUTHS}


def check(route, got, expected, what):
    assert last_route() == route, (what, last_route())
    assert numpy.array_equal(got, expected), what


def add(source, target, datatype):
    numpy.frombuffer(target)[:] += numpy.frombuffer(source)


values = numpy.random.default_rng(7).integers(-3, 4, (2, comm.size, 1003))
for codes, operators in KINDS.items():
    for code in codes:
        inputs = (values[0] + 1j * values[1] if code in "FDG" else values[0]).astype(code)
        for op, function in operators:
            expected = function.reduce(inputs, dtype=code)
            got = numpy.zeros_like(expected)
            comm.Allreduce(inputs[comm.rank], got, op)
            check(b"host", got, expected, (code, function))
            got = inputs[comm.rank].copy()
            comm.Allreduce(MPI.IN_PLACE, got, op)
            check(b"host", got, expected, (code, function, "in place"))

for code, datatype in [
    ("b", MPI.CHAR),
    ("h", MPI.Datatype.Create_f90_integer(4)),
    ("d", MPI.Datatype.Create_f90_real(15, MPI.UNDEFINED)),
    ("F", MPI.Datatype.Create_f90_complex(6, MPI.UNDEFINED)),
]:
    inputs = (40 * values[0]).astype(code)
    got = inputs[comm.rank].copy()
    comm.Allreduce(MPI.IN_PLACE, [got, datatype], MPI.SUM)
    check(b"host", got, inputs.sum(0, dtype=code), (code, "with a datatype"))

got = values[0, comm.rank].astype(float)
comm.Allreduce(MPI.IN_PLACE, got, MPI.Op.Create(add, commute=True))
check(b"host", got, values[0].sum(0), "an operator in Python")
for op in MPI.SUM, MPI.Op.Create(add, commute=False):
    got = values[0, comm.rank].astype(float)
    comm.Scan(MPI.IN_PLACE, got, op)
    check(b"host", got, values[0, :comm.rank + 1].sum(0), "a scan")
    got = numpy.zeros_like(got)
    comm.Exscan(values[0, comm.rank].astype(float), got, op)
    check(b"host", got, values[0, :comm.rank].sum(0), "an exclusive scan")
assert comm.allreduce([comm.rank]) == list(range(comm.size))
