"""sonoloom.torch_audiomentations against the library itself: constructors and configurations, and what they refuse."""

import importlib
import inspect

import pytest
import torch
from torch_libraries import CLASSES, RATE, ROOT, audio, make, ours, theirs

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::sonoloom.SonoloomWarning")


@pytest.mark.parametrize("name", CLASSES)
def test_has_the_same_module_arguments_and_defaults(name):
    kind = getattr(importlib.import_module(f"sonoloom.{CLASSES[name].__module__}"), name)
    assert name == "BaseCompose" or kind is getattr(ours, name)
    mine, other = (
        [(p.name, p.default) for p in inspect.signature(k).parameters.values()] for k in (kind, CLASSES[name])
    )
    assert mine == other
    if issubclass(CLASSES[name], theirs.BaseWaveformTransform):
        assert issubclass(kind, ours.BaseWaveformTransform)
        assert kind.supported_modes == CLASSES[name].supported_modes
        assert kind.requires_sample_rate == CLASSES[name].requires_sample_rate


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ours.Gain(3, -3), "min_gain"),
        (lambda: ours.Gain(p=2), "from 0 to 1"),
        (lambda: ours.Gain(mode="per_example", p_mode="per_channel"), "p_mode"),
        (lambda: ours.Gain(output_type="list"), "output_type"),
        (lambda: ours.Mix(mode="per_batch"), "does not support mode"),
        (lambda: ours.Mix(mix_target="sum"), "mix_target"),
        (lambda: ours.Shift(shift_unit="bars"), "shift_unit"),
        (lambda: ours.AddColoredNoise(min_f_decay=3), "min_f_decay"),
        (lambda: ours.AddBackgroundNoise(ROOT / "no such folder"), "no such folder"),
        (lambda: ours.ApplyImpulseResponse([]), "empty"),
        (lambda: ours.ApplyImpulseResponse("demo:rooms", "valid"), "convolve_mode"),
        (lambda: ours.SomeOf(3, [ours.Gain()]), "num_transforms"),
        (lambda: ours.from_dict({"transform": "Gian"}), "Gian"),
        (lambda: ours.Gain(p=1)(audio(1, 1, 99).requires_grad_()), "gradient"),
        (lambda: ours.Gain(p=1)(audio(2, 1, 99) / 0), "Clip 0"),
        (lambda: ours.Shift(p=1)(audio(1, 1, RATE), RATE, torch.ones(1, 1, 4, 100), 100), "before classes"),
    ],
)
def test_names_what_is_wrong(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "call",
    [
        lambda library: library.Gain()(audio(2, 99)),
        lambda library: library.LowPassFilter()(audio(2, 1, 99)),
        lambda library: library.Compose([library.Shift(shift_unit="seconds")])(audio(2, 1, 99)),
        lambda library: library.Gain()(audio(2, 1, 99), RATE, torch.ones(2, 9, 1)),
        lambda library: library.Gain()(audio(2, 1, 99), RATE, torch.ones(3, 1, 9, 1)),
    ],
)
@pytest.mark.parametrize("library", [theirs, ours])
def test_refuses_the_same_calls(call, library):
    with pytest.raises(RuntimeError):
        call(library)


@pytest.mark.parametrize("shape", [(), (1,)])
@pytest.mark.parametrize("name", [name for name, kind in CLASSES.items() if hasattr(kind, "apply_transform")])
def test_a_number_may_be_a_tensor(name, shape, sounds):
    defaults = {each.name: each.default for each in inspect.signature(CLASSES[name]).parameters.values()}
    numbers = {key: value for key, value in defaults.items() if isinstance(value, (int, float))}
    tensors = {key: torch.full(shape, value) for key, value in (numbers | {"p": 1.0, "sample_rate": RATE}).items()}
    outputs = []
    for arguments in tensors, {key: value.item() for key, value in tensors.items()}:
        torch.manual_seed(0)
        transform = make(ours, name, sounds=sounds, **arguments)
        outputs.append(transform(audio(2, 2, 4000)).samples)
        assert transform.transform_parameters["should_apply"].all()
    assert torch.equal(*outputs)


@pytest.mark.filterwarnings("ignore:To copy construct")
@pytest.mark.parametrize("library", [theirs, ours])
def test_a_tensor_that_is_changed_in_place_holds_from_the_next_call(library):
    least, most, ones = torch.tensor(0.0), torch.tensor(1e-4), torch.ones(1, 1, 9)
    group = library.SomeOf(torch.tensor(1), [library.Gain(least, most, p=1)], p=torch.tensor(1.0))
    assert torch.allclose(group(ones), ones, rtol=1e-4)
    least += 20
    most += 20
    assert torch.allclose(group(ones), 10 * ones, rtol=1e-4)


def test_reads_configurations(tmp_path):
    (tmp_path / "augment.yml").write_text(
        "transform: SomeOf\nparams:\n  num_transforms: [2, 2]\n  transforms:\n"
        "  - {transform: Gain, params: {min_gain_in_db: 20, max_gain_in_db: 20, p: 1}}\n"
        "  - {transform: torch_audiomentations.augmentations.time_inversion.TimeInversion, params: {p: 1}}\n"
    )
    augment, samples = ours.from_yaml(tmp_path / "augment.yml"), audio(2, 1, 99)
    assert list(map(type, augment.transforms)) == [ours.Gain, ours.TimeInversion]
    assert torch.allclose(augment(samples), 10 * samples.flip(-1))
