"""CUDA tensors, on the emulator."""

import multiprocessing
import subprocess

import numpy as np
import pytest
import sonoloom
from emulated_tensor import Tensor, counters
from support import NOISY, RATE, chain_of, noise, python

LINEAR = [{"type": "Tap"}, *NOISY[:3], {"type": "AddGaussianSNR"}]


def assert_within_90_db(samples, expected):
    assert samples.shape == expected.shape
    assert np.sum((samples - expected) ** 2) <= 1e-9 * np.sum(expected**2)


@pytest.mark.parametrize("shape", [(8000,), (2, 8000), (0,)])
def test_a_tensor_agrees_with_the_cpu(shape):
    chain, samples = chain_of(*LINEAR), noise(*shape)
    tensor = Tensor.of(samples)
    out, expected = chain(tensor, RATE, seed=1, detailed=True), chain(samples, RATE, seed=1)
    assert out.record["device"] == "CUDA emulator" and out.record["steps"] == expected.record["steps"]
    assert out.time_map == expected.time_map
    assert_within_90_db(out.samples.to_host(), expected.samples)
    assert_within_90_db(out.taps["clean"].to_host(), expected.taps["clean"])
    assert np.array_equal(tensor.to_host(), samples)


def test_a_long_tensor_stays_on_the_card_and_within_the_budget():
    chain, samples, budget = chain_of(NOISY[0], NOISY[2]), noise(2, 400_000), 1 << 20
    tight = chain.using(gpu_memory=budget)
    tight(Tensor.of(noise(9)), RATE)
    tensor, before = Tensor.of(samples), counters()
    out = tight(tensor, RATE, seed=1)
    after = counters()
    assert after.up - before.up + after.down - before.down < samples.nbytes / 20
    assert after.device - before.device <= budget and out.report["reserved_bytes"] <= budget
    assert_within_90_db(out.samples.to_host(), chain(samples, RATE, seed=1).samples)


def test_slices_of_a_batch_share_launches():
    chain, padded, lengths = chain_of(*LINEAR), noise(4, 2, 4000), [4000, 900, 10, 2500]
    tensor = Tensor.of(padded)
    clips = [tensor[index, :, :length] for index, length in enumerate(lengths)]
    chain(clips[0], RATE)
    start = counters().launches
    outputs = chain(clips, RATE, seed=2)
    together = counters().launches - start
    for index, out in enumerate(outputs):
        expected = chain(padded[index, :, : lengths[index]], RATE, seed=2, key=str(index))
        assert_within_90_db(out.samples.to_host(), expected.samples)
        chain(clips[index], RATE, seed=2, key=str(index))
    assert together < counters().launches - start - together


def test_features_stay_on_the_card():
    chain, samples = sonoloom.Chain.from_dict({"transforms": [], "features": {"type": "KaldiFbank"}}), noise(8000)
    features = chain(Tensor.of(samples), RATE).features.to_host()
    assert features.shape == (80, 48)
    np.testing.assert_allclose(features, chain(samples, RATE).features, atol=0.02)


def test_an_array_runs_on_the_card_when_asked():
    chain, samples = chain_of(*NOISY), noise(8000)
    out = chain.using(device="cuda")(samples, RATE, seed=1)
    assert out.record["device"] == "CUDA emulator"
    assert_within_90_db(out.samples, chain(samples, RATE, seed=1).samples)


def test_a_card_gives_the_time_map_that_the_cpu_gives():
    chain, samples = chain_of({"type": "Speed"}, {"type": "Shift"}), noise(900)
    expected = chain(samples, RATE, seed=0).time_map
    assert len(expected.segments) == 2
    assert chain(Tensor.of(samples), RATE, seed=0).time_map == expected
    outs = chain.using(device="cuda", threads=2)([samples] * 200, RATE, seed=0, keys=[""] * 200)
    assert all(out.time_map == expected for out in outs)


def test_refuses_by_name():
    chain, tensor = chain_of({"type": "Gain"}), Tensor.of(noise(900))
    with pytest.raises(sonoloom.UsageError, match="strided"):
        chain(tensor[::2], RATE)
    with pytest.raises(sonoloom.UsageError, match="one device"):
        chain([tensor, noise(9)], RATE)
    doubles = Tensor.of(np.zeros(9))
    with pytest.raises(TypeError, match="float32"):
        chain(doubles, RATE)
    doubles.to_host()


def test_the_callers_out_of_memory_error_comes_through():
    class Full(Tensor):
        def new_empty(self, shape):
            raise MemoryError("the caller's allocator")

    tensor = Tensor.of(noise(900))
    with pytest.raises(MemoryError, match="allocator"):
        chain_of({"type": "Gain"})(Full(tensor.view), RATE)


def call(chain):
    return chain(noise(900), RATE).record["device"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_is_told_what_to_do():
    chain = chain_of({"type": "Gain"}).using(device="cuda")
    call(chain)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        with pytest.raises(sonoloom.DeviceError, match="spawn"):
            pool.apply_async(call, [chain]).get(timeout=60)
        assert pool.apply_async(call, [chain.using(device="cpu")]).get(timeout=60) == "cpu"
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply_async(call, [chain]).get(timeout=120) == "CUDA emulator"


def test_the_callers_context_is_put_back(tmp_path):
    # A stand-in for the driver, in which something else becomes current while the engine works.
    source = """
        long current = 5;
        int cuCtxGetCurrent(long* context) { *context = current; return 0; }
        int cuCtxSetCurrent(long context) { current = context; return 0; }"""
    driver = tmp_path / "libcuda.so.1"
    build = ["cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-xc", "-", "-o", driver]
    subprocess.run(build, input=source.encode(), check=True)
    code = f"""
import ctypes, support
from emulated_tensor import Tensor
current = ctypes.c_long.in_dll(ctypes.CDLL({str(driver)!r}), "current")
class Switching(Tensor):
    def new_empty(self, shape):
        current.value = 9
        return Tensor.new_empty(shape)
tensor = Tensor.of(support.noise(9))
support.chain_of()(Switching(tensor.view), 16000)
print(current.value)"""
    assert python(code).strip() == "5"
