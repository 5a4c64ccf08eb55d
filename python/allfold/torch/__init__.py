"""A torch.distributed backend, for jobs under mpirun or srun. docs/api.md lists what it has.

On CUDA tensors a call runs in the current stream or, with async_op=True, in one of the group's own.
On CPU tensors it runs at once or, with async_op=True, on a thread of the group's own; that takes
mpi4py's default thread level, "multiple". Its error is then raised by wait(), and by its future as
a RuntimeError. A reduce-scatter of CPU tensors, or of a list, is an allreduce into a temporary of
the input's size.

Under ALLFOLD_CHECK, backward() raises a bad value once the pass is over, for which it waits for the
GPU; that step's gradients are undefined. Outside a backward pass the collective raises, or its
wait(). In a device mesh the error spreads from group to group, and its `rank` is that of the group
in which a rank has met it. On CUDA tensors its `element` is any of the bad ones.
"""

from __future__ import annotations

import atexit
import os
import sys
from types import TracebackType
from typing import Any, NoReturn

import torch.distributed as dist

import allfold
from allfold._library import mpi
from allfold.torch._group import BACKEND, ProcessGroup
from allfold.torch._work import drain_workers

__all__ = ["init_process_group"]


class _NoStore(dist.Store):
    """MPI has joined the ranks already. Whoever else needs a store must not wait in vain."""

    def _refuse(self, *arguments: object) -> NoReturn:
        raise NotImplementedError(
            "this needs a store that the ranks share, as a gloo or NCCL group does: pass one to "
            "allfold.torch.init_process_group(store=...)"
        )

    set = get = add = wait = check = compare_set = delete_key = num_keys = clone = _refuse


_no_store = _NoStore()  # PyTorch would keep only its C++ half alive


def _create_group(request: Any, options: object) -> ProcessGroup:
    """PyTorch calls this on the group's members alone."""
    MPI = mpi().module
    world, members = MPI.COMM_WORLD, request.global_ranks_in_group
    rank, size = request.group_rank, request.group_size
    if members:
        rank, size = dist.get_rank(), dist.get_world_size()
    if (rank, size) != (world.rank, world.size):
        raise ValueError(
            f"this is rank {rank} of {size} to PyTorch, but rank {world.rank} of {world.size} to "
            "MPI: start the job with mpirun or srun, and call allfold.torch.init_process_group()"
        )
    if MPI.Query_thread() < MPI.THREAD_SERIALIZED:
        raise RuntimeError(
            "autograd's threads call MPI, so mpi4py.rc.thread_level must be 'serialized' or more"
        )
    everyone = world.Get_group()
    group = everyone.Incl(members or range(size))
    comm = world.Create_group(group)
    group.Free()
    everyone.Free()
    comm.Set_name(f"process group {request.group_id}")
    return ProcessGroup(comm)


def _export_ranks(MPI: Any) -> None:
    world = MPI.COMM_WORLD
    node = world.Split_type(MPI.COMM_TYPE_SHARED)
    os.environ.update(
        RANK=str(world.rank),
        WORLD_SIZE=str(world.size),
        LOCAL_RANK=str(node.rank),
        LOCAL_WORLD_SIZE=str(node.size),
    )
    node.Free()


def _abort_job_on_exception() -> None:
    """The rank would else wait in MPI_Finalize for peers that wait for its next collective."""
    from mpi4py.run import set_abort_status

    earlier = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        set_abort_status(error)
        atexit.unregister(drain_workers)
        earlier(kind, error, trace)

    sys.excepthook = hook


def init_process_group(*, store: dist.Store | None = None) -> None:
    """Makes MPI's world the default process group.

    As torchrun does, it sets RANK, WORLD_SIZE, LOCAL_RANK and LOCAL_WORLD_SIZE, and has an uncaught
    exception end all ranks; sys.exit(1) does so only under `python3 -m mpi4py`. `store` is only for
    groups of other backends.
    """
    allfold.init()
    MPI = mpi().module
    world = MPI.COMM_WORLD
    _export_ranks(MPI)
    _abort_job_on_exception()
    dist.init_process_group(
        BACKEND, store=_no_store if store is None else store, rank=world.rank, world_size=world.size
    )


dist.Backend.register_backend(BACKEND, _create_group, extended_api=True, devices=["cpu", "cuda"])
