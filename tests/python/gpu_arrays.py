"""The package on CuPy's arrays, and on PyTorch's among streams. Needs a card."""

from common import raises, run, same

import allfold
from mpi4py import MPI

rank, ranks = MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size
SUM = ranks * (ranks + 1) // 2
SIZES = 100, 1 << 20
CYCLES = 100_000_000  # long enough that a call which did not wait would read zeros


def cupy_types_fold():
    import cupy

    for dtype in "bBhHiIqQefdFD":
        x = cupy.full((10, 100), rank + 1, dtype)
        out = allfold.allreduce(x, out=cupy.zeros_like(x))
        assert (out.get() == SUM).all() and (x.get() == rank + 1).all(), dtype
        assert allfold.last_route().startswith("gpu-")
    x = cupy.ones(1000, "float32")
    x[7] = cupy.nan
    same(allfold.check(x[2:]), (1, 5))
    same(allfold.total(x[8:]), 992 * ranks)
    with raises(ValueError, "not contiguous"):
        allfold.allreduce(x[::2])


def cupy_streams_are_followed():
    import cupy

    source = f"""extern "C" __global__ void linger()
    {{ for (long long start = clock64(); clock64() - start < {CYCLES};) ; }}"""
    linger = cupy.RawKernel(source, "linger")
    own, other = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream(non_blocking=True)
    for count in SIZES:
        for stream in None, own, other, cupy.cuda.Stream.null:
            x = cupy.zeros(count, "float32")
            x += 0  # compiles the kernel
            cupy.cuda.Device().synchronize()
            with own:
                linger((1,), (1,), ())
                x += rank + 1
                allfold.allreduce(x, stream=stream)
            same(allfold.last_route() == "gpu-stream", stream is not None)
            if stream is not None:
                stream.synchronize()
            assert (x.get() == SUM).all(), f"{count} elements in {stream}"


def torch_streams_are_followed():
    import torch

    own, other = torch.cuda.Stream(), torch.cuda.Stream()
    for count in SIZES:
        for stream in None, own, other, torch.cuda.default_stream():
            x = torch.zeros(count, device="cuda")
            torch.cuda.synchronize()
            with torch.cuda.stream(own):
                torch.cuda._sleep(CYCLES)
                x += rank + 1
                allfold.allreduce(x, stream=stream)
            same(allfold.last_route() == "gpu-stream", stream is not None)
            if stream is not None:
                stream.synchronize()
            assert (x.cpu() == SUM).all(), f"{count} elements in {stream}"


def a_freed_tensor_outlasts_its_call():
    """PyTorch would hand its memory to the next tensor of the current stream."""
    import torch

    side, out = torch.cuda.Stream(), torch.zeros(100, device="cuda")
    for _ in range(3):  # the first sets up, and waits
        with torch.cuda.stream(side):
            torch.cuda._sleep(CYCLES)
        allfold.allreduce(torch.full_like(out, rank + 1), out=out, stream=side)
        torch.full_like(out, -1)
        side.synchronize()
        assert (out.cpu() == SUM).all()


run(globals())
