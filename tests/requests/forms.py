"""Nonblocking reductions of NumPy arrays on two ranks, among mpi4py's other requests."""

import numpy as np
from mpi4py import MPI

comm = MPI.COMM_WORLD
mine = np.arange(6000.0) + comm.rank
total, at_root, block = np.empty(6000), np.empty(6000), np.empty(3000)
MPI.Request.Waitall(
    [
        comm.Iallreduce(mine, total),
        comm.Ibarrier(),
        comm.Ireduce(mine, at_root, root=1),
        comm.Ireduce_scatter_block(mine, block),
    ]
)
sums = 2 * np.arange(6000.0) + 1
assert (total == sums).all() and (comm.rank == 0 or (at_root == sums).all())
assert (block == sums.reshape(2, -1)[comm.rank]).all()
