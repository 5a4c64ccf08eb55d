"""The process group: PyTorch's calls, and where each runs.

PyTorch calls the methods by name, from Python and from C++, and has renamed some between releases.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import Any, Callable, NoReturn

import torch
import torch.distributed as dist
from torch import Tensor

from allfold._library import mpi
from allfold.torch._bad_values import BackwardPass, current_pass
from allfold.torch._collectives import Collectives
from allfold.torch._work import Call, SideStream, StreamWork, ThreadWork, Work, Worker

BACKEND = "allfold"


def _plain(tensor: Tensor) -> Tensor:
    """The tensor itself, or a copy if its memory does not hold just its elements, in order."""
    if tensor.is_contiguous() and not tensor.is_conj() and not tensor.is_neg():
        return tensor
    return tensor.detach().clone(memory_format=torch.contiguous_format)


def _write(tensor: Tensor, call: Callable[..., None], *arguments: object) -> None:
    plain = _plain(tensor)
    call(plain, *arguments)
    if plain is not tensor:
        tensor.detach().copy_(plain)


def _is_lone_scalar(tensor: Tensor) -> bool:
    """So that to keep it keeps nothing else."""
    return bool(tensor.untyped_storage().nbytes() <= 8 and not tensor.requires_grad)


def _require_usable(tensors: Sequence[Tensor]) -> None:
    for tensor in tensors:
        if tensor.layout is not torch.strided:
            raise NotImplementedError(f"the allfold backend takes no {tensor.layout} tensors")
        if not (tensor.is_cpu or tensor.is_cuda):
            raise NotImplementedError(f"the allfold backend takes no tensors on {tensor.device}")
        if tensor.numel() and not tensor.data_ptr():
            raise ValueError(f"a {type(tensor).__name__} has no memory of its own")
        if tensor is not tensors[0] and tensor.device != tensors[0].device:
            raise ValueError(f"one call has tensors on {tensors[0].device} and {tensor.device}")


def _require_fit(name: str, parts: Sequence[Tensor], tensor: Tensor, elements: int) -> None:
    """All have the type of `tensor`, which has that many elements."""
    for part in parts:
        if part.dtype != tensor.dtype:
            raise TypeError(f"{name} has tensors of {part.dtype} and {tensor.dtype}")
    if tensor.numel() != elements:
        raise ValueError(f"{name} needs a tensor of {elements} elements, not {tensor.numel()}")


def _lacks(name: str) -> Callable[..., NoReturn]:
    def refuse(*arguments: object, **options: object) -> NoReturn:
        raise NotImplementedError(f"the allfold backend has no {name}")

    return refuse


class ProcessGroup(dist.ProcessGroup):
    def __init__(self, comm: Any) -> None:
        super().__init__(comm.rank, comm.size)
        self._rank, self._ranks = comm.rank, comm.size
        self._collectives = Collectives(comm)
        self._streams: dict[int, SideStream] = {}
        self._worker = Worker()
        self._scalar_works: deque[Work] = deque(maxlen=256)
        MPI = mpi().module
        self._may_use_worker = MPI.Query_thread() == MPI.THREAD_MULTIPLE
        self._name = self._description = ""

    def _run(
        self, call: Call, results: Sequence[Tensor], inputs: Sequence[Tensor], opts: Any
    ) -> Work:
        tensors = [*results, *inputs]
        _require_usable(tensors)
        is_async = getattr(opts, "asyncOp", True)
        device = tensors[0].get_device() if tensors else -1
        if is_async and device < 0 and self._may_use_worker:
            return ThreadWork(call, results, self._worker)
        self._worker.drain()
        if device < 0:
            call()
        elif not is_async:
            with torch.cuda.device(device):
                call()
        else:
            if device not in self._streams:
                self._streams[device] = SideStream(device)
            return StreamWork(call, results, inputs, self._streams[device])
        return Work(results)

    def _pass_that_raises(self) -> BackwardPass | None:
        """The one at whose end a fold that is called now raises its bad value, if any."""
        backward = current_pass() if self._collectives.is_checked else None
        if backward is not None:
            backward.call_at_end(self._worker.drain)
        return backward

    def _one_each(self, name: str, lists: list[list[Tensor]]) -> list[Tensor]:
        """A copy, since the caller may reuse its list before the call is made."""
        (parts,) = lists
        if len(parts) != self._ranks:
            raise ValueError(f"{name} needs a list of {self._ranks} tensors, not {len(parts)}")
        return list(parts)

    def allreduce(self, tensors: Any, opts: Any = None) -> Work:
        # Python callers may leave out the list, and give an operator for the options.
        if isinstance(tensors, Tensor):
            tensors = [tensors]
        op = getattr(opts, "reduceOp", None) or dist.ReduceOp(
            dist.ReduceOp.SUM if opts is None else getattr(opts, "op", opts)
        )
        tensors, backward = list(tensors), self._pass_that_raises()

        def call() -> None:
            for tensor in tensors:
                _write(tensor, self._collectives.allreduce, op, backward)

        work = self._run(call, tensors, (), opts)
        if getattr(opts, "asyncOp", True) and len(tensors) == 1 and _is_lone_scalar(tensors[0]):
            # Under join(), DDP counts ranks so, and keeps only the C++ half of the work for later.
            self._scalar_works.append(work)
        return work

    def broadcast(self, tensors: list[Tensor], opts: Any = None) -> Work:
        root = 0 if opts is None else opts.rootRank

        def call() -> None:
            for tensor in tensors:
                _write(tensor, self._collectives.broadcast, root)

        return self._run(call, tensors, (), opts)

    def all_gather_single_coalesced(
        self, wholes: list[Tensor], blocks: list[Tensor], opts: Any = None
    ) -> Work:
        for whole, block in zip(wholes, blocks):
            _require_fit("all_gather", [block], whole, self._ranks * block.numel())

        def call() -> None:
            for whole, block in zip(wholes, blocks):
                _write(whole, self._collectives.allgather, _plain(block))

        return self._run(call, wholes, blocks, opts)

    def all_gather_single(self, whole: Tensor, block: Tensor, opts: Any = None) -> Work:
        return self.all_gather_single_coalesced([whole], [block], opts)

    def allgather(self, lists: list[list[Tensor]], blocks: list[Tensor], opts: Any = None) -> Work:
        (block,), parts = blocks, self._one_each("all_gather", lists)
        _require_fit("all_gather", parts, block, parts[self._rank].numel())

        def call() -> None:
            if all(part.numel() == block.numel() for part in parts):
                whole = block.new_empty(self._ranks, block.numel())
                self._collectives.allgather(whole, _plain(block))
                for part, row in zip(parts, whole):
                    part.detach().copy_(row.view(part.shape))
                return
            parts[self._rank].detach().copy_(block.detach().reshape(parts[self._rank].shape))
            for root, part in enumerate(parts):
                _write(part, self._collectives.broadcast, root)

        return self._run(call, parts, blocks, opts)

    def reduce_scatter_single_coalesced(
        self, blocks: list[Tensor], wholes: list[Tensor], opts: Any
    ) -> Work:
        for block, whole in zip(blocks, wholes):
            _require_fit("reduce_scatter", [block], whole, self._ranks * block.numel())
        op, backward = opts.reduceOp, self._pass_that_raises()

        def call() -> None:
            for block, whole in zip(blocks, wholes):
                _write(block, self._collectives.reduce_scatter, _plain(whole), op, backward)

        return self._run(call, blocks, wholes, opts)

    def reduce_scatter_single(self, block: Tensor, whole: Tensor, opts: Any) -> Work:
        return self.reduce_scatter_single_coalesced([block], [whole], opts)

    def reduce_scatter(self, blocks: list[Tensor], lists: list[list[Tensor]], opts: Any) -> Work:
        (block,), parts = blocks, self._one_each("reduce_scatter", lists)
        _require_fit("reduce_scatter", parts, block, parts[self._rank].numel())
        op, backward = opts.reduceOp, self._pass_that_raises()

        def call() -> None:
            whole = torch.cat([part.detach().reshape(-1) for part in parts])
            self._collectives.allreduce(whole, op, backward)  # the parts may differ in size
            own = whole.split([part.numel() for part in parts])[self._rank]
            block.detach().copy_(own.view(block.shape))

        return self._run(call, blocks, parts, opts)

    def _await_streams(self) -> None:
        for side in self._streams.values():
            side.stream.synchronize()

    def barrier(self, opts: Any = None) -> Work:
        """Scripts count on it to wait for the current stream, as NCCL's does."""
        if torch.cuda.is_initialized():
            torch.cuda.current_stream().synchronize()
        self._await_streams()
        return self._run(self._collectives.barrier, (), (), opts)

    def shutdown(self) -> None:
        self._worker.stop()
        self._await_streams()
        self._collectives.free()
        self._scalar_works.clear()

    allreduce_coalesced = allreduce
    _allgather_base = all_gather_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    _reduce_scatter_base = reduce_scatter_single
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced

    allgather_coalesced = _lacks("all_gather_coalesced")
    alltoall = _lacks("all_to_all")
    alltoall_base = all_to_all_single = _lacks("all_to_all_single")
    gather = _lacks("gather")
    recv = recv_anysource = _lacks("recv")
    reduce = _lacks("reduce")
    scatter = _lacks("scatter")
    send = _lacks("send")
    _start_coalescing = _end_coalescing = _lacks("coalescing on a device")

    # The base class keeps these in a C++ backend, and this group has none.

    def getBackendName(self) -> str:
        return BACKEND

    def getGroupName(self) -> str:
        return self._name

    def setGroupName(self, name: str) -> None:
        self._name = name

    def getGroupDesc(self) -> str:
        return self._description

    def setGroupDesc(self, description: str) -> None:
        self._description = description
