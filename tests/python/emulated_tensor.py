"""A tensor on the emulated card, with as much of PyTorch's interface as Sonoloom uses.

The host cannot touch its memory, and it is filled on a stream, where nothing runs until someone waits.
"""

import ctypes
import os

import numpy as np
from support import EMULATOR

os.environ["SONOLOOM_CUDA_PLUGIN"] = str(EMULATOR)
card = ctypes.CDLL(str(EMULATOR))
card.sonoloomEmulatorAllocate.restype = ctypes.c_void_p
card.sonoloomEmulatorAllocate.argtypes = [ctypes.c_size_t]
card.sonoloomEmulatorCopyOn.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t]
card.sonoloomEmulatorWait.argtypes = [ctypes.c_void_p]
card.sonoloomEmulatorMakeStream.restype = ctypes.c_void_p
card.sonoloomEmulatorControl.restype = ctypes.POINTER(ctypes.c_void_p)
ctypes.pythonapi.PyCapsule_GetPointer.restype = ctypes.c_void_p
ctypes.pythonapi.PyCapsule_GetPointer.argtypes = [ctypes.py_object, ctypes.c_char_p]
CUDA = 2
DEFAULT_STREAM = 1


class Counters(ctypes.Structure):
    """As in tests/emulator/emulator_control.h."""

    names = "device pinned live live_plans peak_device peak_plans allocations plans launches ffts copies waits"
    names += " up down moved fft_bytes kernel_read kernel_written"
    _fields_ = [(name, ctypes.c_int64) for name in names.split()]


def counters():
    return ctypes.CFUNCTYPE(Counters)(card.sonoloomEmulatorControl()[1])()


def reset_counts():
    card.sonoloomEmulatorReset()


def runs_ptx():
    return ctypes.CFUNCTYPE(ctypes.c_bool)(card.sonoloomEmulatorControl()[5])()


class Stream:
    """One that does not wait for the default stream."""

    def __init__(self):
        self.cuda_stream = card.sonoloomEmulatorMakeStream()


class Tensor:
    """`view` is a NumPy array over the card's addresses, which only does the arithmetic of slices."""

    stream = DEFAULT_STREAM
    queued = []  # noqa: RUF012 - the arrays that copies still have to read, for all tensors.

    def __init__(self, view):
        self.view, self.shape, self.ndim = view, view.shape, view.ndim

    @staticmethod
    def new_empty(shape, dtype=np.float32):
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        memory = (ctypes.c_char * size).from_address(card.sonoloomEmulatorAllocate(max(size, 1)))
        return Tensor(np.frombuffer(memory, dtype).reshape(shape))

    @staticmethod
    def new_zeros(shape):
        return Tensor.of(np.zeros(shape, np.float32))

    @staticmethod
    def of(array):
        return Tensor.new_empty(array.shape, array.dtype).copy_(array)

    def copy_(self, array):
        self.queued.append(np.array(array, order="C"))
        card.sonoloomEmulatorCopyOn(self.stream, self.view.ctypes.data, self.queued[-1].ctypes.data, array.nbytes)
        return self

    def to_host(self):
        array = np.empty(self.shape, self.view.dtype)
        card.sonoloomEmulatorCopyOn(self.stream, array.ctypes.data, self.view.ctypes.data, array.nbytes)
        card.sonoloomEmulatorWait(self.stream)
        return array

    def detach(self):
        return self

    def __getitem__(self, index):
        return Tensor(self.view[index])

    def __dlpack_device__(self):
        return CUDA, 0

    def __dlpack__(self, *, stream):
        assert stream == self.stream
        capsule = self.view.__dlpack__()
        device_type = ctypes.pythonapi.PyCapsule_GetPointer(capsule, b"dltensor") + ctypes.sizeof(ctypes.c_void_p)
        ctypes.c_int32.from_address(device_type).value = CUDA
        return capsule
