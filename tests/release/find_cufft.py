"""Prints the cuFFT that a wheel's plug-in loads, which needs no GPU. Its arguments are modules to import, in order."""

import ctypes
import importlib
import os
import re
import sys
from pathlib import Path

modules = {name: importlib.import_module(name) for name in sys.argv[1:]}
sonoloom = modules["sonoloom"]
file = Path(sonoloom.__file__).with_name("libsonoloom_cuda.so")


class String(ctypes.Structure):
    _fields_ = (("text", ctypes.c_char_p), ("rest", ctypes.c_size_t * 3))


# Sonoloom asks for cuFFT only when it has a card, so this calls the plug-in as core/engine/device/cuda_plugin.h says.
class Plugin(ctypes.Structure):
    _fields_ = (("survey", ctypes.c_void_p), ("open", ctypes.c_void_p), ("find_cufft", ctypes.CFUNCTYPE(String)))


entry = ctypes.CDLL(str(file)).sonoloomCudaPlugin
entry.restype = ctypes.POINTER(Plugin)
(build_id,) = re.findall(rb"\0([0-9a-f]{64})\0", Path(sonoloom._native.__file__).read_bytes())
cufft = Path(entry(build_id).contents.find_cufft().text.decode()).resolve()
mapped = {Path(line.split()[-1]) for line in Path("/proc/self/maps").read_text().splitlines() if "/libcufft.so" in line}
assert mapped == {cufft}, mapped

# An error crosses the module's own copy of libstdc++, whichever other copy the process has.
os.environ["SONOLOOM_CUDA_PLUGIN"] = str(file)
chain = sonoloom.Chain.preset("far-field")
clip = sonoloom.demo_path("speech/ferry.flac")
try:
    chain.using(device="cuda")(clip)
except sonoloom.DeviceError as error:
    assert "no NVIDIA driver" in str(error), error
samples = chain(clip, seed=0).samples
if torch := modules.get("torch"):
    gain = sonoloom.Chain.from_dict({"transforms": [{"type": "Gain", "gain_db": -20}]})
    assert torch.allclose(gain(torch.from_numpy(samples), 16000).samples, torch.from_numpy(samples) / 10, atol=1e-6)
print(cufft)
