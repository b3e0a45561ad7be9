// Other libraries' chains, in YAML and JSON: what is imported can be saved, and reads back as what was saved.
#include "core/chain/import.h"
#include "core/transforms/catalogue.h"
#include "tests/fuzz/target.h"

namespace sonoloom::fuzz {
namespace {

bool run(std::string_view bytes) {
    // With no extension, the content decides between YAML and JSON.
    constexpr std::string_view origin = "config";
    return acceptsImport(origin, [&] { return importChainText(catalogue(), bytes, origin, scratchFolder()); });
}

std::vector<std::string> seeds() {
    std::vector<std::string> all{
        R"(data: {noise: "demo:noise", low: -6}
common: &common {p: 0.3}
train:
  _target_: audiomentations.Compose
  shuffle: yes
  transforms:
    - {_target_: audiomentations.Gain, <<: *common, min_gain_in_db: "${data.low}"}
    - _target_: audiomentations.AddBackgroundNoise
      _args_: ["${data.noise}/fan.flac"]
      noise_transform: {_target_: audiomentations.Reverse}
    - _target_: audiomentations.SomeOf
      num_transforms: !!python/tuple [1, null]
      transforms: [{_target_: audiomentations.Shift, fade: true, min_fraction: -0.1}, {_target_: my.Own}]
    - _target_: audiomentations.OneOf
      weights: [1, 2]
      transforms: [{_target_: AddGaussianSNR, min_SNR: 0.01}, {_target_: TimeMask, fade: on}]
)",
        R"(transform: Compose
params:
  transforms:
    - {transform: AddColoredNoise, params: {min_f_decay: -1, mode: per_batch}}
    - {transform: ApplyImpulseResponse, params: {ir_paths: [rooms, more], convolve_mode: same}}
    - {transform: RandomCrop, params: {max_length: 100, max_length_unit: samples}}
    - {transform: SpliceOut, params: {max_width: 200}}
    - {transform: BandPassFilter, params: {min_center_frequency: 300, sample_rate: ~}}
)",
        R"({"__version__": "0.4", "transform": {"__class_fullname__": "Compose", "p": 1.0, "transforms": [
            {"__class_fullname__": "AdjustDuration", "duration_seconds": 2, "padding_mode": "constant"},
            {"__class_fullname__": "Mp3Compression", "backend": "pydub"}]}})",
        R"([{"_target_": "SomeOf", "_args_": [{"_target_": "builtins.tuple", "_args_": [[1, 2]]},
            [{"_target_": "Gain"}, {"_target_": "Clip"}]]}])"};
    for (const char* type : {"AddColorNoise", "FrequencyMask", "Limiter", "LoudnessNormalization", "PitchShift",
                             "RepeatPart", "Resample", "RoomSimulator", "TimeStretch"})
        all.push_back(std::string("_target_: audiomentations.") + type + "\np: 0.5\n");
    return all;
}

} // namespace

const Target importTarget{run, seeds};

} // namespace sonoloom::fuzz
