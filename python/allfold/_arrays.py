"""From an array to what the library takes, in order after the array library's current stream.

DLPack would serve all, but costs more than a small reduction. So NumPy, PyTorch and CuPy are asked
directly. None of them is imported here.
"""

from __future__ import annotations

import sys
from ctypes import addressof, c_char
from operator import attrgetter
from typing import Any, Callable, Optional

from allfold._library import TYPES
from allfold._protocols import by_buffer_protocol, by_dlpack

# The address, the number of elements, their allfold_type, and what keeps the address valid.
Operand = tuple[int, int, int, object]
# Takes the array; whether it is to be written; and, unless the call blocks, its cudaStream_t and
# the object that the program has given for that.
_Reader = Callable[[Any, bool, Optional[int], object], Operand]

_DEFAULT_STREAMS = (0, 1)  # two names of the legacy one, for which a blocking call waits


def _not_contiguous() -> ValueError:
    return ValueError("the array is not contiguous in C order: pass a contiguous copy")


def _not_writable() -> ValueError:
    return ValueError("the array that gets the result is not writable: pass a writable one as out=")


def _type_named(name: str) -> int:
    if name not in TYPES:
        raise TypeError(f"Allfold has no type for {name}; it has {', '.join(TYPES)}") from None
    return TYPES[name]


# These tables are plain dicts, which are the quickest. The functions after them fill them.
_types: dict[Any, int] = {}  # by the dtype of any of the three libraries
readers: dict[type, _Reader] = {}  # by the array's class
stream_readers: dict[type, Callable[[Any], int]] = {}  # by the stream's; they give the cudaStream_t


def type_of(array: Any) -> int:
    dtype = array.dtype
    if dtype not in _types:
        # NumPy shows a foreign byte order, as in >f4.
        _types[dtype] = _type_named(str(dtype).removeprefix("torch."))
    return _types[dtype]


_first_byte = c_char.from_buffer


def _read_numpy(array: Any, writes: bool, stream: int | None, given: object) -> Operand:
    kind = _types.get(array.dtype) or type_of(array)
    try:
        return addressof(_first_byte(array)), array.size, kind, array
    except (TypeError, ValueError, BufferError):
        pass  # that quick way also refuses an empty array, and types that NumPy itself lacks
    if not array.flags.c_contiguous:
        raise _not_contiguous()
    if writes and not array.flags.writeable:
        raise _not_writable()
    return array.__array_interface__["data"][0], array.size, kind, array


def _follow_torch(torch: Any, tensor: Any, stream: int | None, given: Any) -> None:
    """For a call that is not in the current stream."""
    device = tensor.get_device()
    current = torch.cuda.current_stream(device)
    if stream is None:
        current.synchronize()
    elif type(given) is torch.cuda.Stream:
        given.wait_stream(current)
        tensor.record_stream(given)  # another's stream may be gone when the tensor is freed
    elif stream in _DEFAULT_STREAMS:
        torch.cuda.default_stream(device).wait_stream(current)
    else:
        torch.cuda.ExternalStream(stream, device).wait_stream(current)


def _torch_reader(torch: Any) -> _Reader:
    # The public way takes microseconds. A build without CUDA has none.
    current_stream: Any = getattr(torch._C, "_cuda_getCurrentRawStream", None)
    first_complex = TYPES["complex64"]

    def read_torch(tensor: Any, writes: bool, stream: int | None, given: object) -> Operand:
        try:
            if not tensor.is_contiguous():
                raise _not_contiguous()
            address, count = tensor.data_ptr(), tensor.numel()
            kind = _types[tensor.dtype]
        except KeyError:
            kind = type_of(tensor)
        except RuntimeError:
            if tensor.layout is torch.strided:
                raise
            raise _not_contiguous() from None
        if tensor.is_neg() or (kind >= first_complex and tensor.is_conj()):
            raise ValueError("the tensor is a lazy view: pass its resolve_conj() or resolve_neg()")
        if tensor.is_cuda:
            if current_stream(tensor.get_device()) != (stream or 0):
                _follow_torch(torch, tensor, stream, given)
        elif not tensor.is_cpu:
            raise ValueError(f"the tensor lies on {tensor.device}, not on the host or CUDA")
        if not address and count:
            raise ValueError(f"the {type(tensor).__name__} has no memory of its own")
        return address, count, kind, tensor

    return read_torch


def _cupy_reader(cupy: Any) -> _Reader:
    current_stream = cupy.cuda.get_current_stream

    def read_cupy(array: Any, writes: bool, stream: int | None, given: object) -> Operand:
        if not array._c_contiguous:  # `flags` would make an object, in Python
            raise _not_contiguous()
        memory = array.data
        current = current_stream(memory.device_id)
        if stream is None:
            if current.ptr not in _DEFAULT_STREAMS:
                current.synchronize()
        elif current.ptr != stream:
            with array.device:
                event = current.record()
                cupy.cuda.runtime.streamWaitEvent(stream, event.ptr)
        return memory.ptr, array.size, _types.get(array.dtype) or type_of(array), array

    return read_cupy


def _read_any(array: Any, writes: bool, stream: int | None, given: object) -> Operand:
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
    return layout.address, layout.elements, _type_named(layout.type_name), layout.owner


def _is_of(kind: type, module: str, name: str) -> bool:
    return issubclass(kind, getattr(sys.modules.get(module), name, ()))


def _choose_reader(kind: type) -> _Reader:
    if _is_of(kind, "numpy.ma", "MaskedArray"):
        raise TypeError("a masked array would lose its mask: pass its filled() or compressed()")
    if _is_of(kind, "numpy", "ndarray"):
        return _read_numpy
    if _is_of(kind, "torch", "Tensor"):
        return _torch_reader(sys.modules["torch"])
    return _cupy_reader(sys.modules["cupy"]) if _is_of(kind, "cupy", "ndarray") else _read_any


def reader_of(array: object) -> _Reader:
    kind = type(array)
    return readers.get(kind) or readers.setdefault(kind, _choose_reader(kind))


def read(array: object) -> Operand:
    """For a blocking call that does not write it."""
    return reader_of(array)(array, False, None, None)


def stream_reader_of(stream: object) -> Callable[[Any], int]:
    reader: Callable[[Any], int]
    if isinstance(stream, int) and not isinstance(stream, bool):
        reader = int
    elif hasattr(stream, "cuda_stream"):  # PyTorch's
        reader = attrgetter("cuda_stream")
    elif hasattr(stream, "ptr"):  # CuPy's
        reader = attrgetter("ptr")
    elif hasattr(stream, "__cuda_stream__"):
        reader = _by_stream_protocol
    else:
        raise TypeError(f"stream must be a CUDA stream or its handle, not {type(stream).__name__}")
    return stream_readers.setdefault(type(stream), reader)


def _by_stream_protocol(stream: Any) -> int:
    return int(stream.__cuda_stream__()[1])
