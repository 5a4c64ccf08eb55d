"""The collectives, on contiguous tensors. On a GPU they are enqueued in the current stream."""

from __future__ import annotations

import os
from typing import Any

import torch
from torch.distributed import ReduceOp

from allfold._arrays import type_of
from allfold._errors import BadValueError, error_of
from allfold._library import CHECKS, FOLDS, TYPES, handle_of, library, mpi
from allfold.torch._bad_values import raise_or_put_off

_BYTE = TYPES["uint8"]
_MOST_BYTES = 1 << 30  # in one call of an MPI whose counts are ints

_OPS = {
    ReduceOp.SUM: "sum",
    ReduceOp.PRODUCT: "prod",
    ReduceOp.MIN: "min",
    ReduceOp.MAX: "max",
    ReduceOp.AVG: "avg",
}
_OPS_ON_BOOLS = {"sum": "max", "prod": "min", "min": "min", "max": "max"}


def _fold_of(tensor: torch.Tensor, op: Any) -> tuple[int, int]:
    """The allfold_type and the allfold_op."""
    name = _OPS.get(op.op)
    if tensor.dtype is torch.bool and name in _OPS_ON_BOOLS:
        return _BYTE, FOLDS[_OPS_ON_BOOLS[name]]
    if name is None:
        raise NotImplementedError(f"the allfold backend has no ReduceOp.{op.op.name}")
    return type_of(tensor), FOLDS[name]


def _stream_of(tensor: torch.Tensor) -> int:
    stream: int = torch.cuda.current_stream(tensor.device).cuda_stream
    return stream


class Collectives:
    """Owns a communicator. To make one is collective."""

    def __init__(self, comm: Any) -> None:
        self.comm = comm
        self._handle = handle_of(comm)
        self._mpi, _, self._in_place = mpi()
        self._memory = getattr(self._mpi, "buffer", None) or self._mpi.memory
        # Ranks whose environments differ must still make the same calls.
        asks = os.environ.get("ALLFOLD_CHECK", "").strip().lower() in CHECKS
        self._is_checked = comm.allreduce(asks, self._mpi.LOR)

    def free(self) -> None:
        if self.comm and not self._mpi.Is_finalized():
            self.comm.Free()
            self._handle = handle_of(self.comm)

    def _finish(self, code: int) -> None:
        if not code:
            return
        error = error_of(code)
        if not isinstance(error, BadValueError):
            raise error
        raise_or_put_off(error)

    def _finish_enqueued_fold(self, code: int, tensor: torch.Tensor) -> None:
        """Left to a later call, a NaN would be in the weights by the time that it is named."""
        if not code and self._is_checked and not torch.cuda.is_current_stream_capturing():
            torch.cuda.current_stream(tensor.device).synchronize()
            code = library.allfold_stream_query(self._handle)
        self._finish(code)

    def _bytes(self, address: int, count: int) -> list[Any]:
        return [self._memory.fromaddress(address, count), self._mpi.BYTE]

    def allreduce(self, tensor: torch.Tensor, op: Any) -> None:
        call = self._in_place, tensor.data_ptr(), tensor.numel(), *_fold_of(tensor, op)
        if tensor.is_cuda:
            code = library.allfold_allreduce_enqueue(*call, self._handle, _stream_of(tensor))
            self._finish_enqueued_fold(code, tensor)
        else:
            self._finish(library.allfold_allreduce(*call, self._handle))

    def reduce_scatter(self, block: torch.Tensor, whole: torch.Tensor, op: Any) -> None:
        fold = _fold_of(whole, op)
        if whole.is_cuda:
            call = whole.data_ptr(), block.data_ptr(), block.numel(), *fold
            code = library.allfold_reduce_scatter_enqueue(*call, self._handle, _stream_of(whole))
            self._finish_enqueued_fold(code, whole)
            return
        # MPI's own lacks the narrow floats and the average, and a bad value would not fail it.
        blocks = whole.new_empty(self.comm.size, *block.shape)
        call = whole.data_ptr(), blocks.data_ptr(), whole.numel(), *fold
        self._finish(library.allfold_allreduce(*call, self._handle))
        block.detach().copy_(blocks[self.comm.rank])

    def allgather(self, whole: torch.Tensor, block: torch.Tensor) -> None:
        send, receive, size = block.data_ptr(), whole.data_ptr(), block.nbytes
        rank, ranks = self.comm.rank, self.comm.size
        if whole.is_cuda:
            call = send, receive, size, _BYTE, self._handle, _stream_of(whole)
            self._finish(library.allfold_allgather_enqueue(*call))
        elif size <= _MOST_BYTES:
            is_in_place = send == receive + rank * size
            source = self._mpi.IN_PLACE if is_in_place else self._bytes(send, size)
            self.comm.Allgather(source, self._bytes(receive, ranks * size))
        else:
            blocks = whole.detach().view(ranks, -1)
            blocks[rank].copy_(block.detach().view(-1))
            for root in range(ranks):
                self.broadcast(blocks[root], root)

    def broadcast(self, tensor: torch.Tensor, root: int) -> None:
        address, size = tensor.data_ptr(), tensor.nbytes
        if tensor.is_cuda:
            call = address, size, _BYTE, root, self._handle, _stream_of(tensor)
            self._finish(library.allfold_bcast_enqueue(*call))
            return
        for first in range(0, size, _MOST_BYTES):
            self.comm.Bcast(self._bytes(address + first, min(_MOST_BYTES, size - first)), root)
