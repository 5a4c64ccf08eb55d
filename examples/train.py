"""Trains a small network with DistributedDataParallel, on GPUs if there are any.

    mpirun -np 4 allfold-run --check nan python3 train.py

One batch of the last rank is broken. With the check all ranks drop that step; without it, one NaN
ruins all weights.
"""

import math
import os

import torch
import torch.distributed as dist

import allfold.torch

allfold.torch.init_process_group()
rank, ranks = dist.get_rank(), dist.get_world_size()
torch.set_num_threads(1)  # the ranks share the cores
device = torch.device("cpu")
if torch.cuda.is_available():
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    torch.cuda.set_device(device)

torch.manual_seed(rank)
network = torch.nn.Sequential(torch.nn.Linear(1, 64), torch.nn.Tanh(), torch.nn.Linear(64, 1))
model = torch.nn.parallel.DistributedDataParallel(network.to(device))
optimizer = torch.optim.Adam(model.parameters(), lr=0.02)

for step in range(1, 201):
    x = torch.rand(32, 1, device=device) * 6 - 3
    if step == 120 and rank == ranks - 1:
        x[0] = math.nan
    loss = (model(x) - x.sin()).square().mean()
    optimizer.zero_grad()
    try:
        loss.backward()
    except allfold.BadValueError as error:
        if rank == 0:
            print(f"step {step}: dropped, for a NaN from rank {error.rank}")
        continue
    optimizer.step()
    if step % 50 == 0:
        mean = allfold.allreduce(loss.detach(), op="avg")
        if rank == 0:
            print(f"step {step}: loss {mean.item():.4f}")

dist.destroy_process_group()
