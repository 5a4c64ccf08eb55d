"""Reads the C structs behind the two protocols by which any array can describe itself."""

from __future__ import annotations

import ctypes
import math
import sys
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any, NamedTuple


class Layout(NamedTuple):
    address: int
    elements: int
    type_name: str
    is_contiguous: bool
    is_writable: bool
    owner: object  # keeps the address valid


class _Tensor(ctypes.Structure):
    """DLTensor, with which the unversioned DLManagedTensor begins."""

    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class _Versioned(ctypes.Structure):
    """DLManagedTensorVersioned"""

    _fields_ = (
        ("version", c_int32 * 2),
        ("manager", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    )


_READ_ONLY, _IS_COPIED = 1, 2
_ON_HOST = (1, 3)  # plain and pinned
_ON_GPU = (2, 13)  # CUDA's device and managed memory
_FAMILIES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
_FLOAT8S = {10: "float8_e4m3fn", 12: "float8_e5m2"}
_LEGACY_STREAM = 1

_FORMATS = {
    **dict.fromkeys("bhilqn", "int"),
    **dict.fromkeys("BHILQN", "uint"),
    **dict.fromkeys("efd", "float"),
    **dict.fromkeys(("Zf", "Zd"), "complex"),
}
_NATIVE_ORDERS = "@=<" if sys.byteorder == "little" else "@=>!"


def _python_function(name: str, *signature: Any) -> Any:
    """A prototype of our own: those of ctypes.pythonapi's attributes are shared by all modules."""
    return ctypes.PYFUNCTYPE(*signature)((name, ctypes.pythonapi))


_capsule_name = _python_function("PyCapsule_GetName", c_char_p, ctypes.py_object)
_capsule_pointer = _python_function("PyCapsule_GetPointer", c_void_p, ctypes.py_object, c_char_p)
_get_buffer = _python_function("PyObject_GetBuffer", c_int, ctypes.py_object, c_void_p, c_int)
_release_buffer = _python_function("PyBuffer_Release", None, c_void_p)


def _is_contiguous(shape: list[int], strides: list[int]) -> bool:
    step = 1
    for length, stride in zip(reversed(shape), reversed(strides)):
        if length != 1 and stride != step:
            return 0 in shape
        step *= length
    return True


def _type_name(tensor: _Tensor) -> str:
    family = _FAMILIES.get(tensor.code, f"DLPack's type {tensor.code} of width ")
    name = _FLOAT8S.get(tensor.code, f"{family}{tensor.bits}")
    return name if tensor.lanes == 1 else f"{name}x{tensor.lanes}"


def by_dlpack(array: Any, stream: int | None) -> Layout:
    """The producer makes `stream` wait for the array; for None, the legacy default stream, which a
    blocking call waits for. The capsule is never consumed, so it frees what it holds."""
    device = int(array.__dlpack_device__()[0])
    if device not in _ON_HOST + _ON_GPU:
        raise ValueError(f"the array is on DLPack's device type {device}, not the host or CUDA")
    consumer = (stream or _LEGACY_STREAM) if device in _ON_GPU else None
    try:
        capsule = array.__dlpack__(stream=consumer, max_version=(1, 0))
    except TypeError:
        capsule = array.__dlpack__(stream=consumer)
    name = _capsule_name(capsule)
    if name == b"dltensor_versioned":
        versioned = _Versioned.from_address(_capsule_pointer(capsule, name))
        if versioned.version[0] != 1:
            raise TypeError(f"the array has version {versioned.version[0]} of DLPack, not 1")
        tensor, is_writable = versioned.tensor, not versioned.flags & (_READ_ONLY | _IS_COPIED)
    else:
        # It has no flags, and JAX gives its immutable arrays so. NumPy reads it likewise.
        tensor, is_writable = _Tensor.from_address(_capsule_pointer(capsule, b"dltensor")), False
    shape = tensor.shape[: tensor.ndim]
    return Layout(
        (tensor.data or 0) + tensor.byte_offset,
        math.prod(shape),
        _type_name(tensor),
        not tensor.strides or _is_contiguous(shape, tensor.strides[: tensor.ndim]),
        is_writable,
        capsule,
    )


def by_buffer_protocol(view: memoryview) -> Layout:
    address = 0
    if view.c_contiguous:
        # ctypes has the address of a writable buffer only. Py_buffer, of 11 fields, begins with it.
        fields = (c_void_p * 11)()
        _get_buffer(view, fields, 0)
        address = fields[0] or 0
        _release_buffer(fields)
    family = _FORMATS.get(view.format.lstrip(_NATIVE_ORDERS))
    name = f"{family}{8 * view.itemsize}" if family else f"the format {view.format!r}"
    elements = view.nbytes // view.itemsize
    return Layout(address, elements, name, view.c_contiguous, not view.readonly, view)
