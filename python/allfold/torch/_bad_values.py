"""Raises a bad value where training can go on from it."""

from __future__ import annotations

from typing import NoReturn

import torch

from allfold._errors import BadValueError


def raise_or_put_off(error: BadValueError) -> None:
    """In a backward pass, `backward()` raises it at the end. An exception out of a gradient's hook
    would leave DistributedDataParallel halfway through a step, and unable to begin another."""
    if torch._C._current_graph_task_id() == -1:
        raise error
    queue = torch.autograd.Variable._execution_engine.queue_callback

    def finish() -> NoReturn:
        raise error

    def await_end(*gradients: object) -> None:
        queue(at_end)

    def at_end() -> None:
        outer = torch._C._current_autograd_node()
        if outer is None:
            queue(finish)  # behind the callback that ends the step, which came after this one
        else:
            outer.register_hook(await_end)  # this pass was one within a reentrant checkpoint

    await_end()
