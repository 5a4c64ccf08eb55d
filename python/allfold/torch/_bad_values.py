"""Raises a bad value where training can go on from it: at the end of the backward pass.

An exception out of a gradient's hook would leave DistributedDataParallel halfway through a step,
and unable to begin another.
"""

from __future__ import annotations

from typing import Callable
from weakref import WeakValueDictionary

import torch

from allfold._errors import BadValueError

_queue_callback = torch.autograd.Variable._execution_engine.queue_callback


class BackwardPass:
    """Autograd owns it, through its callbacks. So it ends with a pass that fails otherwise."""

    def __init__(self, task: int) -> None:
        self._task = task
        self._errors: list[BadValueError] = []
        self._last_steps: dict[Callable[[], None], None] = {}
        _queue_callback(self._end)

    def put_off(self, error: BadValueError) -> None:
        self._errors.append(error)

    def call_at_end(self, step: Callable[[], None]) -> None:
        """Once, however often it is asked for. The step may still put errors off."""
        self._last_steps[step] = None

    def _end(self) -> None:
        outer = torch._C._current_autograd_node()
        if outer is None:
            _queue_callback(self._finish)  # behind the one that ends DDP's step
            return

        # This pass was one within a reentrant checkpoint.
        def hand_on(*gradients: object) -> None:
            hook.remove()
            _pass_of(torch._C._current_graph_task_id()).call_at_end(self._finish)

        hook = outer.register_hook(hand_on)

    def _finish(self) -> None:
        del _passes[self._task]
        for step in self._last_steps:
            try:
                step()
            except BadValueError as error:
                self.put_off(error)
        if self._errors:
            raise self._errors.pop(0)


_passes: WeakValueDictionary[int, BackwardPass] = WeakValueDictionary()


def _pass_of(task: int) -> BackwardPass:
    return _passes.get(task) or _passes.setdefault(task, BackwardPass(task))


def current_pass() -> BackwardPass | None:
    task = torch._C._current_graph_task_id()
    return None if task == -1 else _pass_of(task)
