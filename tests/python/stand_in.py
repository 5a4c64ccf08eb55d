"""The package on the stand-in driver, with an array that has nothing but DLPack."""

import ctypes
import math
import struct
from ctypes import byref, c_size_t, c_void_p

from common import raises, run, same

import allfold
from mpi4py import MPI

rank, ranks = MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size
driver = ctypes.CDLL("libcuda.so.1")
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
CAPSULE_NAME = b"dltensor_versioned"


def cuda(name, *arguments):
    same(getattr(driver, name)(*arguments), 0)


def made_by(name, *arguments):
    handle = c_void_p()
    cuda(name, byref(handle), *arguments)
    return handle


cuda("cuInit", 0)
cuda("cuCtxSetCurrent", made_by("cuDevicePrimaryCtxRetain", 0))
stream = made_by("cuStreamCreate", 1)


class Floats:
    def __init__(self, values):
        self.count, self.consumers = len(values), []
        self.bytes = c_size_t(4 * self.count)
        self.address = made_by("cuMemAlloc_v2", self.bytes)
        cuda("cuMemcpyHtoD_v2", self.address, struct.pack(f"{self.count}f", *values), self.bytes)
        self.shape = ctypes.c_int64(self.count)
        offset = 16
        fields = 1, 0, 0, 0, 0, self.address.value - offset, 2, 0, 1, 2, 32, 1
        self.managed = ctypes.create_string_buffer(
            struct.pack("IIPPQPiiiBBHPPQ", *fields, ctypes.addressof(self.shape), 0, offset)
        )

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, *, stream, max_version):
        self.consumers.append(stream)
        return new_capsule(self.managed, CAPSULE_NAME, None)

    def read(self):
        values = (ctypes.c_float * self.count)()
        cuda("cuMemcpyDtoH_v2", values, self.address, self.bytes)
        return list(values)


class Stream:
    def __cuda_stream__(self):
        return 0, stream.value


def calls_block_or_are_enqueued():
    mean = [(ranks - 1) / 2, 3]
    x = allfold.allreduce(Floats([rank, 3]), "avg")
    assert allfold.last_route() in ("gpu-direct", "gpu-via-host")
    same((x.read(), x.consumers), (mean, [1]))
    same(allfold.total(x), ranks * sum(mean))
    for given, consumer in (Stream(), stream.value), (stream.value, stream.value), (0, 1):
        x, out = Floats([rank, 3]), Floats([0, 0])
        allfold.allreduce(x, "avg", out=out, stream=given)
        same(allfold.last_route(), "gpu-stream")
        cuda("cuCtxSynchronize")
        same((out.read(), x.read()), (mean, [rank, 3]))
        same(x.consumers + out.consumers, [consumer] * 2)


def a_query_names_a_nan():
    """Under ALLFOLD_CHECK=nan."""
    allfold.allreduce(Floats([1, 2, math.nan if rank == 1 else 3]), stream=stream.value)
    cuda("cuStreamSynchronize", stream)
    with raises(allfold.BadValueError, "rank 1, at element 2 "):
        allfold.stream_query()
    allfold.stream_query()


def a_backward_pass_waits_once():
    """Under ALLFOLD_CHECK=nan. The group's calls, with stand-ins for PyTorch's CUDA side."""
    import torch

    from allfold.torch._bad_values import current_pass
    from allfold.torch._collectives import Collectives

    waits = []

    class Tensor(Floats):
        is_cuda, dtype = True, torch.float32

        def __init__(self, values):
            super().__init__(values)
            self.nbytes = self.bytes.value
            self.data_ptr, self.numel = lambda: self.address.value, lambda: self.count
            self.get_device, self.is_floating_point = lambda: 0, lambda: True
            self.detach = lambda: torch.empty(0)

    class Current:
        def synchronize(self):
            waits.append(cuda("cuStreamSynchronize", stream))

    torch._C._cuda_getCurrentRawStream = lambda device: stream.value
    torch.cuda.current_stream = lambda device: Current()
    torch.cuda.is_current_stream_capturing = lambda: False
    group = Collectives(MPI.COMM_WORLD.Dup())
    add = torch.distributed.ReduceOp(torch.distributed.ReduceOp.SUM)

    def step(bad=(), between=lambda: None, has_pass=True):
        buckets = [Tensor([1, math.nan if rank == 1 and at in bad else 2]) for at in range(3)]

        def reduce(*gradient):
            for bucket in buckets:
                group.allreduce(bucket, add, current_pass())
                between()

        waits.clear()
        if has_pass:
            x = torch.ones(1, requires_grad=True)
            x.register_hook(reduce)
            x.sum().backward()
        else:
            reduce()
        same([bucket.read() for bucket in buckets], [[ranks, 2 * ranks]] * 3)
        return len(waits)

    def broadcast():
        x = Tensor([rank + 5])
        group.broadcast(x, 0)
        cuda("cuStreamSynchronize", stream)
        copies.append(x.read())

    copies = []
    for bad in [0], [1], [2], [0, 1, 2]:
        # The next call sees the bad value or not, and may be one that must take place.
        for between in (lambda: None), (lambda: cuda("cuStreamSynchronize", stream)), broadcast:
            with raises(allfold.BadValueError, "rank 1, at element 1 "):
                step(bad, between)
            same(step(), 1)
    same(copies, [[5]] * 12)
    same(step(has_pass=rank == 0), 3)


run(globals())
