"""What a call returns, and the two places where an asynchronous one runs: a stream and a thread."""

from __future__ import annotations

import atexit
import functools
import queue
import threading
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Callable

import torch
import torch.distributed as dist
from torch import Tensor
from torch.futures import Future

Call = Callable[[], None]


class Work(dist.Work):
    """Of a call that is complete, or in the caller's own stream."""

    def __init__(self, results: Sequence[Tensor]) -> None:
        super().__init__()
        self._results = list(results)

    def wait(self, timeout: timedelta | None = None) -> bool:
        return True

    def synchronize(self) -> None:
        self.wait()

    def is_completed(self) -> bool:
        return True

    def result(self) -> list[Tensor]:
        return self._results

    def get_future(self) -> Future[list[Tensor]]:
        future = Future()
        future.set_result(self._results)
        return future


@functools.lru_cache(maxsize=256)
def _stream_of(stream_id: int, device: int, device_type: int) -> Any:
    return torch.cuda.Stream(stream_id=stream_id, device_index=device, device_type=device_type)


class SideStream:
    """A group's own on one device. In a backward pass Python's code is out of the caches, and each
    layer of torch.cuda's takes tens of microseconds for each bucket. So this goes beneath them."""

    def __init__(self, device: int) -> None:
        # Peers wait for its kernels, so they go ahead of those of the backward pass.
        self.stream = stream = torch.cuda.Stream(device, priority=-1)
        self.devices = [stream.device]
        self._device, self._key = device, (stream.stream_id, device, stream.device_type)
        self._start = torch.cuda.Event()

    def callers(self) -> Any:
        return _stream_of(*torch._C._cuda_getCurrentStream(self._device))

    def follow_caller(self) -> None:
        self._start.record(self.callers())
        self._start.wait(self.stream)

    def call(self, function: Callable[..., object], *arguments: object) -> None:
        """With this stream and its device as the current ones. The way back makes no context on a
        device that has none, as in torch.cuda.device."""
        device = torch._C._cuda_exchangeDevice(self._device)
        earlier = torch._C._cuda_getCurrentStream(self._device)
        torch._C._cuda_setStream(*self._key)
        try:
            function(*arguments)
        finally:
            torch._C._cuda_setStream(*earlier)
            torch._C._cuda_maybeExchangeDevice(device)


class StreamWork(Work):
    """Enqueues the call in `side`, after the work in the current stream."""

    def __init__(
        self, call: Call, results: Sequence[Tensor], inputs: Sequence[Tensor], side: SideStream
    ) -> None:
        super().__init__(results)
        side.follow_caller()
        for tensor in (*results, *inputs):
            tensor.record_stream(side.stream)
        side.call(call)
        self._side, self._end = side, torch.cuda.Event()
        self._end.record(side.stream)

    def wait(self, timeout: timedelta | None = None) -> bool:
        self._end.wait(self._side.callers())
        return True

    def is_completed(self) -> bool:
        return bool(self._end.query())

    def get_future(self) -> Future[list[Tensor]]:
        # Whoever takes the result waits for the stream that was current when it was set.
        future = Future(devices=self._side.devices)
        self._side.call(future.set_result, self._results)
        return future


class ThreadWork(Work):
    """Leaves the call to `worker`."""

    def __init__(self, call: Call, results: Sequence[Tensor], worker: Worker) -> None:
        super().__init__(results)
        self._error: Exception | None = None
        self._end, self._callbacks_have_run = Future(), threading.Event()
        self._maker: threading.Thread | None = None
        worker.submit(lambda: self._make(call))

    def _make(self, call: Call) -> None:
        self._maker = threading.current_thread()
        try:
            with torch.inference_mode():  # may write tensors of any mode
                call()
        except Exception as error:
            self._error = error
        self._end.set_result(None)
        self._callbacks_have_run.set()

    def _outcome(self) -> list[Tensor]:
        if self._error is not None:
            raise self._error
        return self._results

    def wait(self, timeout: timedelta | None = None) -> bool:
        """DistributedDataParallel then takes the future's value, so that must be there too."""
        if threading.current_thread() is not self._maker:
            if not self._callbacks_have_run.wait(timeout.total_seconds() if timeout else None):
                raise TimeoutError(f"the call has not ended within {timeout}; it goes on")
        self._outcome()
        return True

    def is_completed(self) -> bool:
        return bool(self._end.done())

    def result(self) -> list[Tensor]:
        self.wait()
        return self._results

    def get_future(self) -> Future[list[Tensor]]:
        # C++ would take the argument of set_exception for a result, but sees a callback's.
        return self._end.then(lambda end: self._outcome())


class Worker:
    """A thread that makes calls in order. It starts with the first."""

    def __init__(self) -> None:
        self._calls: queue.Queue[Call | None] = queue.Queue()
        self._thread: threading.Thread | None = None

    def _serve(self) -> None:
        while call := self._calls.get():
            call()
            del call  # to free a tensor while Python exits would abort
            self._calls.task_done()
        self._calls.task_done()

    def submit(self, call: Call) -> None:
        if self._thread is None:
            # A daemon, since a rank that has failed must not wait for its peers.
            self._thread = threading.Thread(target=self._serve, name="allfold", daemon=True)
            self._thread.start()
            _workers.append(self)
        if threading.current_thread() is self._thread:
            call()  # from a future's callback, which may go on to wait for it
        else:
            self._calls.put(call)

    def drain(self) -> None:
        if self._thread is not None and threading.current_thread() is not self._thread:
            self._calls.join()

    def stop(self) -> None:
        if self._thread is not None:
            self._calls.put(None)
            self.drain()
            self._thread = None
            _workers.remove(self)


_workers: list[Worker] = []


@atexit.register
def drain_workers() -> None:
    """Calls that nobody has waited for must end before MPI does."""
    for worker in _workers:
        worker.drain()
