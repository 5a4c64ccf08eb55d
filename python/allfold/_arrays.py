"""From an array to what the library takes, in order after the array library's current stream.

DLPack would serve all, but costs more than a small reduction. So NumPy, PyTorch and CuPy are asked
directly. None of them is imported here.
"""

from __future__ import annotations

import sys
from ctypes import addressof, c_char
from typing import Any, Callable, Optional

from allfold._library import TYPES
from allfold._protocols import by_buffer_protocol, by_dlpack

# The address, the number of elements, their allfold_type, and what keeps the address valid.
Operand = tuple[int, int, int, object]
# Takes the array, whether it is to be written, and the call's stream unless that blocks.
_Reader = Callable[[Any, bool, Optional[int]], Operand]

_DEFAULT_STREAMS = (0, 1)  # two names of the legacy one, for which a blocking call waits


def _not_contiguous() -> ValueError:
    return ValueError("the array is not contiguous in C order: pass a contiguous copy")


def _not_writable() -> ValueError:
    return ValueError("the array that gets the result is not writable: pass a writable one as out=")


class _Types(dict[Any, int]):
    """By a type's name, or the dtype of any of the three libraries."""

    def __missing__(self, dtype: Any) -> int:
        name = str(dtype).removeprefix("torch.")  # NumPy shows a foreign byte order, as in >f4
        if name not in TYPES:
            raise TypeError(f"Allfold has no type for {name}; it has {', '.join(TYPES)}")
        self[dtype] = TYPES[name]
        return TYPES[name]


types = _Types()
_names = _Types()  # apart, since a NumPy dtype equals its name


def _read_numpy(array: Any, writes: bool, stream: int | None) -> Operand:
    kind = types[array.dtype]
    try:
        return addressof(c_char.from_buffer(array)), array.size, kind, array
    except (TypeError, ValueError, BufferError):
        pass  # that quick way also refuses an empty array, and types that NumPy itself lacks
    if not array.flags.c_contiguous:
        raise _not_contiguous()
    if writes and not array.flags.writeable:
        raise _not_writable()
    return array.__array_interface__["data"][0], array.size, kind, array


def _follow_torch(device: int, stream: int | None) -> None:
    torch = sys.modules["torch"]
    current = torch._C._cuda_getCurrentRawStream(device)  # the public way takes microseconds
    if current == (stream or 0):
        return
    if stream is None:
        torch.cuda.current_stream(device).synchronize()
        return
    waiter = (
        torch.cuda.default_stream(device)
        if stream in _DEFAULT_STREAMS
        else torch.cuda.ExternalStream(stream, device)
    )
    waiter.wait_stream(torch.cuda.current_stream(device))


def _read_torch(tensor: Any, writes: bool, stream: int | None) -> Operand:
    if tensor.layout is not sys.modules["torch"].strided or not tensor.is_contiguous():
        raise _not_contiguous()
    if tensor.is_conj() or tensor.is_neg():
        raise ValueError("the tensor is a lazy view: call resolve_conj() or resolve_neg() first")
    if tensor.is_cuda:
        _follow_torch(tensor.get_device(), stream)
    elif not tensor.is_cpu:
        raise ValueError(f"the tensor lies on {tensor.device}, not on the host or CUDA")
    address, count = tensor.data_ptr(), tensor.numel()
    if count and not address:
        raise ValueError(f"the {type(tensor).__name__} has no memory of its own")
    return address, count, types[tensor.dtype], tensor


def _read_cupy(array: Any, writes: bool, stream: int | None) -> Operand:
    if not array.flags.c_contiguous:
        raise _not_contiguous()
    cuda, memory = sys.modules["cupy"].cuda, array.data
    current = cuda.get_current_stream(memory.device_id)
    if stream is None:
        if current.ptr not in _DEFAULT_STREAMS:
            current.synchronize()
    elif current.ptr != stream:
        with array.device:
            event = current.record()
            cuda.runtime.streamWaitEvent(stream, event.ptr)
    return memory.ptr, array.size, types[array.dtype], array


def _read_any(array: Any, writes: bool, stream: int | None) -> Operand:
    try:
        layout = by_buffer_protocol(memoryview(array))
    except (TypeError, ValueError, BufferError):
        if not hasattr(array, "__dlpack__"):
            raise TypeError(
                f"a {type(array).__name__} is no array: it has neither DLPack nor a buffer"
            ) from None
        layout = by_dlpack(array, stream)
    if not layout.is_contiguous:
        raise _not_contiguous()
    if writes and not layout.is_writable:
        raise _not_writable()
    return layout.address, layout.elements, _names[layout.type_name], layout.owner


class _Readers(dict[type, _Reader]):
    """By the array's class."""

    def __missing__(self, kind: type) -> _Reader:
        found: _Reader = _read_any
        for module, name, reader in (
            ("numpy", "ndarray", _read_numpy),
            ("torch", "Tensor", _read_torch),
            ("cupy", "ndarray", _read_cupy),
        ):
            if issubclass(kind, getattr(sys.modules.get(module), name, ())):
                found = reader
        self[kind] = found
        return found


readers = _Readers()


def stream_handle(stream: Any) -> int:
    """The cudaStream_t."""
    if isinstance(stream, int) and not isinstance(stream, bool):
        return stream
    for attribute in "cuda_stream", "ptr":  # PyTorch's and CuPy's
        if hasattr(stream, attribute):
            return int(getattr(stream, attribute))
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    raise TypeError(f"stream must be a CUDA stream or its handle, not {type(stream).__name__}")
