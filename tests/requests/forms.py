"""Nonblocking reductions of NumPy arrays on two ranks, among mpi4py's other requests."""

import numpy as np
from mpi4py import MPI


def subtract(left, right, datatype):
    np.frombuffer(right)[:] = np.frombuffer(left) - np.frombuffer(right)


comm = MPI.COMM_WORLD
op = MPI.Op.Create(subtract)
upto, difference = np.empty(6000), np.empty(6000)
mine = np.arange(6000.0) + comm.rank
total, at_root, block = np.empty(6000), np.empty(6000), np.empty(3000)
MPI.Request.Waitall(
    [
        comm.Iallreduce(mine, total),
        comm.Ibarrier(),
        comm.Iscan(mine, upto),
        comm.Iallreduce(mine, difference, op),
        comm.Ireduce(mine, at_root, root=1),
        comm.Ireduce_scatter_block(mine, block),
    ]
)
sums = 2 * np.arange(6000.0) + 1
assert (total == sums).all() and (comm.rank == 0 or (at_root == sums).all())
assert (upto == (sums if comm.rank else mine)).all() and (difference == -1).all()
assert (block == sums.reshape(2, -1)[comm.rank]).all()
