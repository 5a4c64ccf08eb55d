"""Data-parallel training on TEST_DEVICE, beside one process that has the whole batch."""

import hashlib
import math
import os

import torch
import torch.distributed as dist
from common import DEVICE, raises, run, same
from torch.nn.parallel import DistributedDataParallel
from torch.utils.checkpoint import checkpoint

import allfold.torch

torch.set_num_threads(1)
if DEVICE == "cuda":
    torch.cuda.set_device(0)
allfold.torch.init_process_group()
rank, ranks = dist.get_rank(), dist.get_world_size()
STEPS, BAD_STEP, WIDTH = 6, 3, 256
BUCKET_MIB = float(os.environ.get("TEST_BUCKET_MIB", 0.2))


class Network(torch.nn.Module):
    def __init__(self, seed=0, checkpoints=False):
        super().__init__()
        torch.manual_seed(seed)
        sizes = [(8, WIDTH), (WIDTH, WIDTH), (WIDTH, WIDTH), (WIDTH, 3)]
        self.layers = torch.nn.ModuleList(torch.nn.Linear(*size) for size in sizes)
        self.checkpoints = checkpoints
        self.to(DEVICE, torch.float64)

    def forward(self, x):
        for layer in self.layers:
            is_nested = self.checkpoints and x.requires_grad
            x = (checkpoint(layer, x, use_reentrant=True) if is_nested else layer(x)).tanh()
        return x


def loss_of(model, step, is_whole, who=rank):
    random = torch.Generator().manual_seed(step)
    batch = torch.randn(ranks, 5, 8, generator=random, dtype=torch.float64).to(DEVICE)
    x = batch.flatten(0, 1) if is_whole else batch[who]
    return (model(x) - x[:, :3].sin()).square().mean()


def spoil_all(model, step):
    return loss_of(model, step, is_whole=False) * math.nan


def spoil_one_row(model, step):
    """Of the first layer's gradient, so that only one shard has a NaN."""

    def hook(layer, inputs, output):
        output.register_hook(lambda g: g.index_fill(1, g.new_zeros(1).long(), math.nan))

    with model.layers[0].register_forward_hook(hook):
        return loss_of(model, step, is_whole=False)


def train(model, is_whole=False, has_nan=False, holder=1, spoil=spoil_all):
    """With `has_nan`, rank 1 spoils one step, which all must drop, and blame on `holder`."""
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    for step in range(STEPS):
        optimizer.zero_grad()
        if not has_nan or step != BAD_STEP:
            loss_of(model, step, is_whole).backward()
            optimizer.step()
        elif not is_whole:
            loss = spoil(model, step) if rank == 1 else loss_of(model, step, is_whole)
            with raises(allfold.BadValueError, f"input of rank {holder}, at element "):
                loss.backward()


def flat(tensors):
    return torch.cat([tensor.detach().flatten() for tensor in tensors]).cpu()


def expect_weights_of_one_process(weights, has_nan):
    alone = Network()
    start = flat(alone.parameters())
    train(alone, is_whole=True, has_nan=has_nan)
    wanted = flat(alone.parameters())
    assert (wanted - start).abs().max() > 1e-3, "nothing was learnt"
    torch.testing.assert_close(weights, wanted, rtol=0, atol=1e-12)


def replicate(has_nan=False, checkpoints=False, **options):
    network = Network(rank, checkpoints)  # all get rank 0's weights
    train(DistributedDataParallel(network, bucket_cap_mb=BUCKET_MIB, **options), has_nan=has_nan)
    weights = flat(network.parameters())
    expect_weights_of_one_process(weights, has_nan)
    return weights


def ddp_reaches_the_weights_of_one_process():
    digests = [None] * ranks
    dist.all_gather_object(digests, hashlib.sha256(replicate().numpy().tobytes()).hexdigest())
    same(len(set(digests)), 1)
    if rank == 0:
        print("weights", digests[0])
    x = torch.ones(1, device=DEVICE)
    dist.all_reduce(x)
    same(allfold.last_route(), "host" if DEVICE == "cpu" else "gpu-stream")
    replicate(find_unused_parameters=True)
    replicate(gradient_as_bucket_view=True, static_graph=True)


def ddp_goes_on_after_a_nan():
    """Under ALLFOLD_CHECK=nan."""
    replicate(has_nan=True)
    replicate(has_nan=True, gradient_as_bucket_view=True)
    replicate(has_nan=True, checkpoints=True)
    replicate(has_nan=True, find_unused_parameters=True)


def ranks_may_run_out_of_batches():
    """Those then make DDP's calls outside a backward pass."""
    model = DistributedDataParallel(Network(), bucket_cap_mb=BUCKET_MIB)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    with model.join(divide_by_initial_world_size=False):
        for step in range(3 + rank):
            optimizer.zero_grad()
            loss_of(model, step, is_whole=False).backward()
            optimizer.step()
    alone = Network()
    optimizer = torch.optim.SGD(alone.parameters(), lr=0.05)
    for step in range(2 + ranks):
        optimizer.zero_grad()
        members = range(max(0, step - 2), ranks)
        for who in members:
            (loss_of(alone, step, is_whole=False, who=who) / len(members)).backward()
        optimizer.step()
    weights, wanted = flat(model.parameters()), flat(alone.parameters())
    torch.testing.assert_close(weights, wanted, rtol=0, atol=1e-12)


def shard(has_nan, shape=(ranks,), **options):
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    names = ("copy", "shard")[-len(shape) :]
    network, mesh = Network(), init_device_mesh(DEVICE, shape, mesh_dim_names=names)
    for module in *network.layers[1:], network:
        fully_shard(module, mesh=mesh)
    train(network, has_nan=has_nan, **options)
    weights = flat(parameter.full_tensor() for parameter in network.parameters())
    expect_weights_of_one_process(weights, has_nan)


def fully_shard_reaches_the_weights_of_one_process():
    shard(has_nan=False)


def fully_shard_goes_on_after_a_nan():
    shard(has_nan=True)


def a_mesh_goes_on_after_a_nan():
    """Ranks 2 and 3 hear of it only from ranks 0 and 1, the first of their other groups."""
    shard(has_nan=True, shape=(2, 2), holder=1 if rank < 2 else 0, spoil=spoil_one_row)


def fsdp_reaches_the_weights_of_one_process():
    from torch.distributed.fsdp import FullyShardedDataParallel
    from torch.distributed.fsdp.wrap import ModuleWrapPolicy

    network, policy = Network(), ModuleWrapPolicy({torch.nn.Linear})
    device = next(network.parameters()).device
    model = FullyShardedDataParallel(network, auto_wrap_policy=policy, device_id=device)
    train(model)
    with FullyShardedDataParallel.summon_full_params(model, writeback=False):
        weights = flat(model.parameters())
    expect_weights_of_one_process(weights, has_nan=False)


run(globals())
dist.destroy_process_group()
