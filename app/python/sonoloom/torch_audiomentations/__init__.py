"""torch-audiomentations' transforms and groups, with its arguments, defaults and calls, over Sonoloom's engine."""

from sonoloom.torch_audiomentations._engine import warning_counts
from sonoloom.torch_audiomentations.augmentations.background_noise import AddBackgroundNoise
from sonoloom.torch_audiomentations.augmentations.band_pass_filter import BandPassFilter
from sonoloom.torch_audiomentations.augmentations.band_stop_filter import BandStopFilter
from sonoloom.torch_audiomentations.augmentations.colored_noise import AddColoredNoise
from sonoloom.torch_audiomentations.augmentations.gain import Gain
from sonoloom.torch_audiomentations.augmentations.high_pass_filter import HighPassFilter
from sonoloom.torch_audiomentations.augmentations.identity import Identity
from sonoloom.torch_audiomentations.augmentations.impulse_response import ApplyImpulseResponse
from sonoloom.torch_audiomentations.augmentations.low_pass_filter import LowPassFilter
from sonoloom.torch_audiomentations.augmentations.mix import Mix
from sonoloom.torch_audiomentations.augmentations.padding import Padding
from sonoloom.torch_audiomentations.augmentations.peak_normalization import PeakNormalization
from sonoloom.torch_audiomentations.augmentations.pitch_shift import PitchShift
from sonoloom.torch_audiomentations.augmentations.polarity_inversion import PolarityInversion
from sonoloom.torch_audiomentations.augmentations.random_crop import RandomCrop
from sonoloom.torch_audiomentations.augmentations.shift import Shift
from sonoloom.torch_audiomentations.augmentations.shuffle_channels import ShuffleChannels
from sonoloom.torch_audiomentations.augmentations.splice_out import SpliceOut
from sonoloom.torch_audiomentations.augmentations.time_inversion import TimeInversion
from sonoloom.torch_audiomentations.core.composition import Compose, OneOf, SomeOf
from sonoloom.torch_audiomentations.core.transforms_interface import BaseWaveformTransform
from sonoloom.torch_audiomentations.utils.config import from_dict, from_yaml
from sonoloom.torch_audiomentations.utils.convolution import convolve
from sonoloom.torch_audiomentations.utils.object_dict import ObjectDict

__version__ = "0.12.0"  # The release that this module stands in for.

__all__ = [
    "AddBackgroundNoise",
    "AddColoredNoise",
    "ApplyImpulseResponse",
    "BandPassFilter",
    "BandStopFilter",
    "BaseWaveformTransform",
    "Compose",
    "Gain",
    "HighPassFilter",
    "Identity",
    "LowPassFilter",
    "Mix",
    "ObjectDict",
    "OneOf",
    "Padding",
    "PeakNormalization",
    "PitchShift",
    "PolarityInversion",
    "RandomCrop",
    "Shift",
    "ShuffleChannels",
    "SomeOf",
    "SpliceOut",
    "TimeInversion",
    "convolve",
    "from_dict",
    "from_yaml",
    "warning_counts",
]
