"""PyTorch's tensors and the process group, on TEST_DEVICE."""

import ctypes
import math
import os
import threading
from datetime import timedelta

import torch
import torch.distributed as dist
from common import DEVICE, raises, run, same
from torch.distributed import ReduceOp

import allfold.torch

torch.set_num_threads(1)
allfold.torch.init_process_group()
rank, ranks = dist.get_rank(), dist.get_world_size()
ROUTE = "host" if DEVICE == "cpu" else "gpu-stream"
NARROW = [torch.float16, torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2]
FOLDS = {
    ReduceOp.SUM: torch.add,
    ReduceOp.PRODUCT: torch.mul,
    ReduceOp.MIN: torch.minimum,
    ReduceOp.MAX: torch.maximum,
}


def input_of(who, count, dtype=torch.float32):
    values = torch.rand(count, generator=torch.Generator().manual_seed(who), dtype=torch.float64)
    if dtype is torch.bool:
        return values < 0.5
    return (values * 4 - 2).to(dtype) if dtype.is_floating_point else (values * 90).to(dtype)


def own(count, dtype=torch.float32):
    return input_of(rank, count, dtype).to(DEVICE)


def folded(count, dtype=torch.float32, op=ReduceOp.SUM, members=None):
    members = members or range(ranks)
    result = None
    for who in members:
        values = input_of(who, count, dtype).to(torch.float32 if dtype in NARROW else dtype)
        result = values if result is None else FOLDS.get(op, torch.add)(result, values)
    return (result / len(members) if op == ReduceOp.AVG else result).to(dtype)


def expect(got, wanted, what=""):
    got = got.detach().cpu()
    same((got.shape, got.dtype), (wanted.shape, wanted.dtype))
    assert torch.equal(got.double(), wanted.double()), f"{what}: got {got}, expected {wanted}"


def the_job_is_mpis():
    from mpi4py import MPI

    same((rank, ranks), (MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size))
    same((dist.get_backend(), dist.group.WORLD.name()), ("allfold", "allfold"))
    same([int(os.environ[name]) for name in ("RANK", "LOCAL_RANK")], [rank] * 2)
    same([int(os.environ[name]) for name in ("WORLD_SIZE", "LOCAL_WORLD_SIZE")], [ranks] * 2)


def the_package_takes_tensors():
    for dtype in [*NARROW, torch.float32, torch.float64]:
        average = folded(1000, dtype, ReduceOp.AVG)
        expect(allfold.allreduce(own(1000, dtype), "avg"), average, dtype)
    for name in "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64":
        x = torch.tensor([-1, rank]).to(getattr(torch, name)).to(DEVICE)
        signed = allfold.allreduce(x, "min").cpu().to(torch.int8)
        same(signed.tolist(), [-1, 0])
    for dtype in torch.complex64, torch.complex128:
        x = torch.tensor([1 + 2j], dtype=dtype, device=DEVICE)
        same(allfold.allreduce(x, "prod").item(), (1 + 2j) ** ranks)
    weights = torch.nn.Parameter(own(12))
    expect(allfold.allreduce(weights), folded(12))
    x = torch.ones(4, 4, device=DEVICE)
    same(allfold.total(x[1:]), 12 * ranks)
    for pattern, tensor in [
        ("not contiguous", x.T),
        ("not contiguous", x.to_sparse()),
        ("not contiguous", x.cpu().to_sparse_csr()),
        ("lazy view", torch.ones(2, dtype=torch.complex64).conj()),
        ("lazy view", torch.ones(1, dtype=torch.complex64).conj().imag),
        ("lies on meta", x.to("meta")),
    ]:
        with raises(ValueError, pattern):
            allfold.allreduce(tensor)


def all_reduce_folds():
    for dtype in [*NARROW, torch.float32, torch.float64, torch.int64, torch.uint8, torch.bool]:
        for op in [*FOLDS, ReduceOp.AVG] if dtype.is_floating_point else FOLDS:
            x = own(1000, dtype)
            dist.all_reduce(x, op)
            expect(x, folded(1000, dtype, op), f"{op} of {dtype}")
            same(allfold.last_route(), ROUTE)
    for count in 0, 1, 1 << 20:
        x = own(count)
        dist.all_reduce(x)
        expect(x, folded(count), count)
    x = own(24).view(4, 6)
    dist.all_reduce(x[:, ::2])
    expect(x[:, ::2], folded(24).view(4, 6)[:, ::2])
    expect(x[:, 1::2], input_of(rank, 24).view(4, 6)[:, 1::2])
    for arguments in (), (ReduceOp.SUM,):
        x = own(5)
        dist.group.WORLD.allreduce(x, *arguments).wait()
        expect(x, folded(5))


def blocks_are_scattered_and_gathered():
    for count in 5, 100_000:
        for dtype, op in (torch.float32, ReduceOp.SUM), (torch.bfloat16, ReduceOp.AVG):
            wanted = folded(ranks * count, dtype, op)
            whole = own(ranks * count, dtype)
            block = torch.empty_like(whole[:count])
            dist.reduce_scatter_tensor(block, whole, op)
            expect(block, wanted.view(ranks, count)[rank])
            expect(whole, input_of(rank, ranks * count, dtype))
            dist.all_gather_into_tensor(whole, block)
            expect(whole, wanted)

            whole = own(ranks * count, dtype)
            block = whole.view(ranks, count)[rank]  # in place, as in FullyShardedDataParallel
            dist.reduce_scatter_tensor(block, whole, op, async_op=True).wait()
            dist.all_gather_into_tensor(whole, block, async_op=True).wait()
            expect(whole, wanted)


def lists_are_scattered_and_gathered():
    for sizes in [4] * ranks, [1 + who for who in range(ranks)]:
        wanted = folded(sum(sizes)).split(sizes)
        block = torch.empty(sizes[rank], device=DEVICE)
        dist.reduce_scatter(block, list(own(sum(sizes)).split(sizes)))
        expect(block, wanted[rank])
        parts = [torch.empty(size, device=DEVICE) for size in sizes]
        dist.all_gather(parts, block)
        expect(torch.cat(parts), torch.cat(wanted))


def broadcasts_copy():
    for root in range(ranks):
        for dtype, count in (torch.bool, 7), (torch.float32, 100_000):
            x = own(count, dtype)
            dist.broadcast(x, root)
            expect(x, input_of(root, count, dtype))
    x = own(6).view(2, 3).T
    dist.broadcast(x, 1)
    expect(x, input_of(1, 6).view(2, 3).T)
    objects = [None] * ranks
    dist.all_gather_object(objects, "x" * rank)
    same(objects, ["x" * who for who in range(ranks)])
    objects = [{"from": rank}]
    dist.broadcast_object_list(objects, 1)
    same(objects, [{"from": 1}])


def large_copies_go_in_pieces():
    from allfold.torch import _collectives

    most, _collectives._MOST_BYTES = _collectives._MOST_BYTES, 30_000
    broadcasts_copy()
    blocks_are_scattered_and_gathered()
    _collectives._MOST_BYTES = most


def allfold_serves_copies():
    last_route = ctypes.CDLL(None).allfold_last_move_route
    last_route.restype = ctypes.c_char_p
    whole = torch.empty(ranks * 5000)
    for call in (
        lambda: dist.all_gather_into_tensor(whole, own(5000)),
        lambda: dist.broadcast(whole, 0),
        dist.barrier,
    ):
        routes = []  # a new thread has none yet
        thread = threading.Thread(target=lambda c=call, r=routes: (c(), r.append(last_route())))
        thread.start()
        thread.join()
        same(routes, [b"host"])
    with raises(allfold.Error, "different counts"):
        dist.all_gather_into_tensor(whole[: ranks * (rank + 1)], own(rank + 1))


def async_calls_wait_for_no_rank():
    """Rank 0 makes them before a barrier of another group, and the rest after it."""
    other = dist.new_group()
    with torch.inference_mode():
        x = own(24).view(4, 6).T
    y, parts = own(3), [torch.empty(2) for _ in range(ranks)]
    reused = list(parts)
    if rank > 0:
        dist.barrier(other)
    works = [
        dist.all_reduce(x, async_op=True),
        dist.broadcast(y, 1, async_op=True),
        dist.all_gather(reused, own(2), async_op=True),
        dist.barrier(async_op=True),
    ]
    reused.clear()
    if rank == 0:
        assert not any(work.is_completed() or work.get_future().done() for work in works)
        with raises(TimeoutError, "has not ended"):
            works[0].wait(timedelta(milliseconds=1))
        dist.barrier(other)
    dist.all_reduce(y)  # comes after them
    assert all(work.is_completed() and work.wait() for work in works)
    expect(x, folded(24).view(4, 6).T)
    expect(y, sum([input_of(1, 3)] * ranks))
    expect(torch.cat(parts), torch.cat([input_of(who, 2) for who in range(ranks)]))
    dist.barrier(other, async_op=True)
    threads = [thread for thread in threading.enumerate() if thread.name == "allfold"]
    dist.destroy_process_group(other)
    threads[-1].join()


def async_calls_block():
    """Under MPI_THREAD_SERIALIZED."""
    x = own(5)
    assert dist.all_reduce(x, async_op=True).is_completed()
    expect(x, folded(5))
    assert "allfold" not in [thread.name for thread in threading.enumerate()]


def async_errors_come_with_the_wait():
    work = dist.all_reduce(own(rank + 1), async_op=True)
    with raises(allfold.Error, "different counts"):
        work.wait()
    with raises(RuntimeError, "different counts"):
        work.get_future().wait()


def callbacks_may_call():
    """As PowerSGD's hook does. Rank 0's runs on the group's thread, and rank 1's on its own."""
    from mpi4py import MPI

    def again(done):
        work.wait()
        dist.all_reduce(done.value()[0], ReduceOp.MAX)
        return dist.all_reduce(done.value()[0], async_op=True).get_future().wait()[0]

    if rank > 0:
        MPI.COMM_WORLD.Barrier()
    work = dist.all_reduce(torch.ones(2), async_op=True)
    first = work.get_future()
    if rank == 1:
        first.wait()
    second = first.then(again)
    if rank == 0:
        MPI.COMM_WORLD.Barrier()
    assert work.wait() and second.done()
    x = own(3)
    dist.all_reduce(x, async_op=True).wait()
    expect(x, folded(3))
    same(second.wait().tolist(), [ranks * ranks] * 2)


def a_last_call_needs_no_wait():
    """Rank 0 begins to exit with it under way, but must still take part."""
    import atexit
    import time

    def last():
        x = torch.ones(1 << 20, device=DEVICE)
        time.sleep(0.5 * (rank > 0))
        work = dist.all_reduce(x, async_op=True)
        if rank == 1:
            work.wait()
            print("the last sum is", x[-1].item(), flush=True)

    dist.barrier(async_op=True).wait()
    atexit.register(last)


def a_barrier_holds_ranks_back():
    import time

    if rank == 1:
        time.sleep(0.2)
        open("arrived", "w").close()
    dist.barrier()
    assert os.path.exists("arrived")


def work_is_ordered_in_streams():
    """The input comes late in the caller's stream, and each way to wait must order the result."""

    def poll(work, x):
        while not work.is_completed():
            pass
        return x

    for finish in (
        lambda work, x: work.wait() and x,
        lambda work, x: work.get_future().then(lambda done: done.value()[0] + 0).wait(),
        poll,
    ):
        x, values = torch.zeros(1 << 20, device=DEVICE), own(1 << 20)
        if DEVICE == "cuda":
            torch.cuda._sleep(100_000_000 * (1 + rank))
        x += values
        expect(finish(dist.all_reduce(x, async_op=True), x), folded(1 << 20))


def the_callers_stream_runs_on():
    """A call waits on its own stream for rank 1, whose input is late."""
    x = torch.ones(1 << 20, device="cuda")
    for is_warm in False, False, False, True:
        torch.cuda.synchronize()
        if is_warm and rank == 1:
            torch.cuda._sleep(2_000_000_000)
        work = dist.all_reduce(x.fill_(1), async_op=True)
        if is_warm and rank == 0:
            torch.cuda.current_stream().synchronize()
            assert not work.is_completed(), "the caller's stream has waited for the call"
        work.wait()
        same(x[-1].item(), ranks)


def subgroups_reduce_by_themselves():
    members = [0, ranks - 1]
    group = dist.new_group(members)
    if rank in members:
        x = own(100)
        dist.all_reduce(x, group=group)
        expect(x, folded(100, members=members))
        x = own(3)
        dist.broadcast(x, ranks - 1, group=group)
        expect(x, input_of(ranks - 1, 3))
        dist.destroy_process_group(group)
    alone, _ = dist.new_subgroups(1)
    x = own(100)
    dist.all_reduce(x, group=alone)
    expect(x, input_of(rank, 100))


def functional_collectives_work():
    import torch.distributed._functional_collectives as functional

    group = dist.group.WORLD
    expect(functional.all_reduce(own(6), "sum", group) + 0, folded(6))
    block = functional.reduce_scatter_tensor(own(2 * ranks), "sum", 0, group)
    expect(functional.all_gather_tensor(block + 0, 0, group) + 0, folded(2 * ranks))


def what_is_lacking_is_named():
    x = torch.ones(ranks, device=DEVICE)
    parts = list(x.clone().split(1))
    peer = (rank + 1) % ranks
    for name, call in [
        ("no all_to_all$", lambda: dist.all_to_all(parts, parts)),
        ("no all_to_all_single", lambda: dist.all_to_all_single(x, x)),
        ("no gather", lambda: dist.gather(x[:1], parts, rank)),
        ("no scatter", lambda: dist.scatter(x[:1], parts, rank)),
        ("no reduce", lambda: dist.reduce(x, 0)),
        ("no send", lambda: dist.send(x, peer)),
        ("no recv", lambda: dist.recv(x, peer)),
        ("no recv", lambda: dist.recv(x)),
        ("no ReduceOp.BXOR", lambda: dist.all_reduce(x.long(), ReduceOp.BXOR)),
        ("no torch.sparse_coo", lambda: dist.all_reduce(x.to_sparse())),
    ]:
        with raises(NotImplementedError, name):
            call()
    with raises(ValueError, f"{ranks * ranks} elements, not {ranks}"):
        dist.all_gather_into_tensor(x, x.clone())
    with raises(TypeError, "torch.float64 and torch.float32"):
        dist.reduce_scatter_tensor(x[:1].double(), x)
    with raises(allfold.Error, "different counts"):
        dist.all_reduce(x[: rank + 1])
    with raises(NotImplementedError, "needs a store"):
        dist.new_group(backend="gloo")
    dist.all_reduce(x)
    same(x.tolist(), [ranks] * ranks)


def a_nan_fails_its_own_call():
    """Under ALLFOLD_CHECK=nan."""
    for count in 10, 100_000:
        block = torch.empty(count, device=DEVICE)
        for call in (
            dist.all_reduce,
            lambda x: dist.all_reduce(x, async_op=True).wait(),
            lambda x, block=block: dist.reduce_scatter_tensor(block, x),
        ):
            x = own(ranks * count)
            if rank == 1:
                x[count + 3] = math.nan
            with raises(allfold.BadValueError, "NaN") as caught:
                call(x)
            same((caught[0].rank, caught[0].element), (1, count + 3))
            call(own(ranks * count))
        expect(block, folded(ranks * count).view(ranks, count)[rank])


def one_rank_raises():
    try:
        if rank == 1:
            raise KeyError("of rank 1 alone")
        dist.barrier()
    finally:
        dist.destroy_process_group()


def one_rank_raises_during_a_call():
    from mpi4py import MPI

    if rank == 1:
        dist.barrier(async_op=True)
        raise KeyError("of rank 1 alone")
    MPI.COMM_WORLD.recv(source=1)


run(globals())
