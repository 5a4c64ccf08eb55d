"""Seeded totals of every type, against Python's own exact arithmetic.

    mpirun -np N allfold-run python3 fsum.py host|gpu
"""
import ctypes
import math
import sys
from fractions import Fraction

import numpy as np
from mpi4py import MPI

SUM, SQUARES = 101, 106
INTEGERS = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"], 1))
# Bits of the exponent and of the fraction.
FLOATS = {9: (8, 23), 10: (11, 52), 11: (5, 10), 12: (8, 7), 13: (4, 3), 14: (5, 2)}
COMPLEX = {15: 9, 16: 10}

world = MPI.COMM_WORLD
library = ctypes.CDLL(None)
handle = ctypes.c_void_p(MPI._handleof(world))
random = np.random.default_rng(22)


def random_floats(exponent_bits, fraction_bits, count):
    """Finite codes, and the numbers that they stand for."""
    bias, fields = (1 << exponent_bits - 1) - 1, (1 << exponent_bits) - 1
    spread = random.choice([1, 60, 200, fields])
    top = random.choice([fields, bias + 30, bias, bias // 2, 3])
    field = np.clip(top - 1 - random.integers(spread, size=count), 0, fields - 1)
    fraction = random.integers(1 << fraction_bits, size=count)
    sign = random.integers(2, size=count)
    if random.integers(2):  # most of them cancel
        half = count // 2 - 1
        if half > 0:
            field[-half:], fraction[-half:] = field[:half], fraction[:half]
            sign[-half:] = 1 - sign[:half]
    codes = ((sign << exponent_bits | field).astype("u8") << np.uint64(fraction_bits)
             | fraction.astype("u8"))
    values = np.ldexp((1 - 2 * sign) * (fraction + (field > 0) * 2.0**fraction_bits),
                      np.maximum(field, 1) - bias - fraction_bits)
    return codes.astype(f"u{(1 + exponent_bits + fraction_bits) // 8}"), values.tolist()


def random_array(kind, count):
    if kind in FLOATS:
        return random_floats(*FLOATS[kind], count)
    array = np.frombuffer(random.bytes(8 * count), INTEGERS[kind], count).copy()
    return array, array.tolist()


def exact_sum(terms):
    if all(isinstance(term, int) for term in terms):
        return float(sum(terms))
    if not all(map(math.isfinite, terms)):
        return sum(term for term in terms if not math.isfinite(term))
    try:
        return math.fsum(terms) + 0.0
    except OverflowError:  # perhaps only on the way
        total = sum(map(Fraction, terms))
        if abs(total) >= 2**1024 - 2**970:
            return math.inf if total > 0 else -math.inf
        return float(total)


def own_part(array, cuts):
    """It, and its address."""
    part = array[cuts[world.rank]:cuts[world.rank + 1]]
    if sys.argv[1] == "host":
        return part, ctypes.c_void_p(part.ctypes.data)
    import cupy
    part = cupy.asarray(part)
    return part, ctypes.c_void_p(part.data.ptr)


def try_type(kind, count):
    parts = 2 if kind in COMPLEX else 1
    (x, of_x), (y, of_y) = (random_array(COMPLEX.get(kind, kind), parts * count) for _ in "xy")
    cuts = parts * np.array([0, *sorted(random.integers(count + 1, size=world.size - 1)), count])
    (x, at_x), (y, at_y) = own_part(x, cuts), own_part(y, cuts)
    own, result = ctypes.c_int64(len(x) // parts), ctypes.c_double()
    ending = ctypes.byref(result), handle
    calls = {"squares": ([float(a * a) for a in of_x],
                         lambda: library.allfold_total(at_x, own, kind, SQUARES, *ending))}
    if parts == 1:
        calls["sum"] = of_x, lambda: library.allfold_total(at_x, own, kind, SUM, *ending)
        calls["dot"] = ([float(a * b) for a, b in zip(of_x, of_y)],
                        lambda: library.allfold_dot(at_x, at_y, own, kind, *ending))
    for name, (terms, call) in calls.items():
        error, right = call(), exact_sum(terms)
        if error or result.value.hex() != right.hex():
            print(f"FAILED: {name} of {count} of type {kind}: error {error}, "
                  f"{result.value.hex()} and not {right.hex()}", flush=True)
            world.Abort(1)
    return len(calls)


checks = sum(try_type(kind, int(random.integers(most)))
             for kind in [*INTEGERS, *FLOATS, *COMPLEX, *[10] * 12] for most in (20, 300, 20000))
read = ctypes.c_int64()
library.allfold_statistic(b"read_bytes.gpu-direct", ctypes.byref(read))
if world.rank == 0:
    print(f"{checks} totals are exact; kernels have read {read.value} bytes")
