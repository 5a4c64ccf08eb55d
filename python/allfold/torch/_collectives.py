"""The collectives, on contiguous tensors. On a GPU they are enqueued in the current stream."""

from __future__ import annotations

import math
import os
from typing import Any, Callable

import torch
from torch.distributed import ReduceOp

from allfold import allreduce
from allfold._arrays import type_of
from allfold._errors import BadValueError, error_of
from allfold._library import CHECKS, FOLDS, TYPES, handle_of, library, mpi
from allfold.torch._bad_values import BackwardPass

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


def _finish(code: int, backward: BackwardPass | None = None, result: Any = None) -> None:
    if not code:
        return
    error = error_of(code)
    if backward is None or not isinstance(error, BadValueError):
        raise error
    backward.put_off(error)
    if result is not None:
        # The pass goes on, and in a mesh the next group must fail too, not fold what is undefined.
        result.detach().fill_(math.nan)


class Collectives:
    """Owns a communicator. To make one is collective."""

    def __init__(self, comm: Any) -> None:
        self.comm = comm
        self._handle = handle_of(comm)
        self._mpi, _, self._in_place = mpi()
        self._memory = getattr(self._mpi, "buffer", None) or self._mpi.memory
        # Ranks whose environments differ must still make the same calls.
        asks = os.environ.get("ALLFOLD_CHECK", "").strip().lower() in CHECKS
        self.is_checked: bool = comm.allreduce(asks, self._mpi.LOR)
        # Of the last allreduce, if its check has been put off.
        self._unchecked: tuple[Any, BackwardPass] | None = None

    def free(self) -> None:
        if self.comm and not self._mpi.Is_finalized():
            self.comm.Free()
            self._handle = handle_of(self.comm)

    def _enqueue(self, function: Callable[..., int], tensor: torch.Tensor, *call: int) -> int:
        stream = torch._C._cuda_getCurrentRawStream(tensor.get_device())
        return function(*call, self._handle, stream)

    def _query_after(self, stream: Any) -> int:
        stream.synchronize()
        code: int = library.allfold_stream_query(self._handle)
        return code

    def _catch_up(self) -> None:
        """The next enqueued call would else fail for an earlier one's bad value, and do nothing."""
        if self._unchecked is not None:
            (stream, backward), self._unchecked = self._unchecked, None
            _finish(self._query_after(stream), backward)

    def _checks(self, tensor: torch.Tensor) -> bool:
        return (
            self.is_checked
            and (tensor.is_floating_point() or tensor.is_complex())
            and not torch.cuda.is_current_stream_capturing()
        )

    def _puts_check_off(self, tensor: torch.Tensor, backward: BackwardPass | None) -> bool:
        """Collective: a rank that has run out of batches makes DDP's calls outside any pass."""
        all_are_in_a_pass = allreduce(bytearray([backward is not None]), "min", comm=self.comm)[0]
        if backward is None or not all_are_in_a_pass:
            return False
        self._unchecked = torch.cuda.current_stream(tensor.get_device()), backward
        backward.call_at_end(self._catch_up)
        return True

    def _enqueue_fold(self, function: Callable[..., int], tensor: torch.Tensor, *call: int) -> int:
        """Left to a later call, a NaN would be in the weights by the time that it is named."""
        self._catch_up()
        code = self._enqueue(function, tensor, *call)
        if code or not self._checks(tensor):
            return code
        return self._query_after(torch.cuda.current_stream(tensor.get_device()))

    def _enqueue_copy(self, function: Callable[..., int], tensor: torch.Tensor, *call: int) -> None:
        self._catch_up()
        _finish(self._enqueue(function, tensor, *call))

    def _call_mpi(self, method: Callable[..., None], *arguments: object) -> None:
        try:
            method(*arguments)
        except self._mpi.Exception as error:
            raise error_of(error.Get_error_code()) from None

    def _bytes(self, address: int, count: int) -> list[Any]:
        return [self._memory.fromaddress(address, count), self._mpi.BYTE]

    def allreduce(self, tensor: torch.Tensor, op: Any, backward: BackwardPass | None) -> None:
        call = self._in_place, tensor.data_ptr(), tensor.numel(), *_fold_of(tensor, op)
        if not tensor.is_cuda:
            code = library.allfold_allreduce(*call, self._handle)
        elif self._checks(tensor) and self._puts_check_off(tensor, backward):
            code = self._enqueue(library.allfold_allreduce_enqueue, tensor, *call)
        else:
            code = self._enqueue_fold(library.allfold_allreduce_enqueue, tensor, *call)
        _finish(code, backward, tensor)

    def reduce_scatter(
        self, block: torch.Tensor, whole: torch.Tensor, op: Any, backward: BackwardPass | None
    ) -> None:
        fold = _fold_of(whole, op)
        if whole.is_cuda:
            # Its check is never put off: a NaN reaches one block, so one of a mesh's next groups.
            call = whole.data_ptr(), block.data_ptr(), block.numel(), *fold
            code = self._enqueue_fold(library.allfold_reduce_scatter_enqueue, whole, *call)
        else:
            # MPI's own lacks the narrow floats and the average, and a bad value would not fail it.
            blocks = whole.new_empty(self.comm.size, *block.shape)
            call = whole.data_ptr(), blocks.data_ptr(), whole.numel(), *fold
            code = library.allfold_allreduce(*call, self._handle)
            if not code:
                block.detach().copy_(blocks[self.comm.rank])
        _finish(code, backward, block)

    def allgather(self, whole: torch.Tensor, block: torch.Tensor) -> None:
        send, receive, size = block.data_ptr(), whole.data_ptr(), block.nbytes
        rank, ranks = self.comm.rank, self.comm.size
        if whole.is_cuda:
            self._enqueue_copy(library.allfold_allgather_enqueue, whole, send, receive, size, _BYTE)
        elif size <= _MOST_BYTES:
            is_in_place = send == receive + rank * size
            source = self._mpi.IN_PLACE if is_in_place else self._bytes(send, size)
            self._call_mpi(self.comm.Allgather, source, self._bytes(receive, ranks * size))
        else:
            blocks = whole.detach().view(ranks, -1)
            blocks[rank].copy_(block.detach().view(-1))
            for root in range(ranks):
                self.broadcast(blocks[root], root)

    def broadcast(self, tensor: torch.Tensor, root: int) -> None:
        address, size = tensor.data_ptr(), tensor.nbytes
        if tensor.is_cuda:
            self._enqueue_copy(library.allfold_bcast_enqueue, tensor, address, size, _BYTE, root)
            return
        for first in range(0, size, _MOST_BYTES):
            piece = self._bytes(address + first, min(_MOST_BYTES, size - first))
            self._call_mpi(self.comm.Bcast, piece, root)

    def barrier(self) -> None:
        self._call_mpi(self.comm.Barrier)
