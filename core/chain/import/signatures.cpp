// The classes of audiomentations 0.43 and torch-audiomentations 0.12, with their arguments in order.
#include "core/chain/import/call.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

namespace sonoloom::foreign {
namespace {

// "[x]" stands for min_x and max_x, and "..." for the arguments that end most of torch-audiomentations' classes.
struct Signature {
    std::string_view className;
    std::string_view arguments;
};

constexpr auto audiomentationsSignatures = std::to_array<Signature>({
    {"AddBackgroundNoise", "sounds_path [snr_db] noise_rms [absolute_rms_db] noise_transform p lru_cache_size"},
    {"AddColorNoise", "[snr_db] [f_decay] p_apply_a_weighting p n_fft"},
    {"AddGaussianNoise", "[amplitude] p"},
    {"AddGaussianSNR", "[snr_db] p"},
    {"AddImpulseResponse", "ir_path p"},
    {"AddShortNoises",
     "sounds_path [snr_db] [time_between_sounds] noise_rms [absolute_noise_rms_db] add_all_noises_with_same_level "
     "include_silence_in_noise_rms_estimation burst_probability [pause_factor_during_burst] [fade_in_time] "
     "[fade_out_time] signal_gain_in_db_during_noise signal_gain_db_during_noise noise_transform p lru_cache_size"},
    {"AdjustDuration", "duration_samples duration_seconds padding_mode padding_position p"},
    {"AirAbsorption", "[temperature] [humidity] [distance] p"},
    {"Aliasing", "[sample_rate] p"},
    {"ApplyImpulseResponse", "ir_path p lru_cache_size leave_length_unchanged"},
    {"BandPassFilter", "[center_freq] [bandwidth_fraction] [rolloff] zero_phase p"},
    {"BandStopFilter", "[center_freq] [bandwidth_fraction] [rolloff] zero_phase p"},
    {"BitCrush", "[bit_depth] p"},
    {"Clip", "a_min a_max p"},
    {"ClippingDistortion", "[percentile_threshold] p"},
    {"Compose", "transforms p shuffle"},
    {"FrequencyMask", "[frequency_band] p"},
    {"Gain", "[gain_db] p"},
    {"GainTransition", "[gain_db] [duration] duration_unit p"},
    {"HighPassFilter", "[cutoff_freq] [rolloff] zero_phase p"},
    {"HighShelfFilter", "[center_freq] [gain_db] [q] p"},
    {"Lambda", "transform p"},
    {"Limiter", "[threshold_db] [attack] [release] threshold_mode p"},
    {"LoudnessNormalization", "[lufs] p"},
    {"LowPassFilter", "[cutoff_freq] [rolloff] zero_phase p"},
    {"LowShelfFilter", "[center_freq] [gain_db] [q] p"},
    {"Mp3Compression", "[bitrate] backend preserve_delay quality p"},
    {"Normalize", "apply_to p"},
    {"OneOf", "transforms p weights"},
    {"Padding", "mode [fraction] pad_section p"},
    {"PeakingFilter", "[center_freq] [gain_db] [q] p"},
    {"PitchShift", "[semitones] method p"},
    {"PolarityInversion", "p"},
    {"RepeatPart", "[repeats] [part_duration] mode crossfade_duration part_transform p"},
    {"Resample", "[sample_rate] p"},
    {"Reverse", "p"},
    {"RoomSimulator", "[size_x] [size_y] [size_z] [absorption_value] [target_rt60] [source_x] [source_y] [source_z] "
                      "[mic_distance] [mic_azimuth] [mic_elevation] calculation_mode use_ray_tracing max_order "
                      "leave_length_unchanged padding p ray_tracing_options"},
    {"SevenBandParametricEQ", "[gain_db] p"},
    {"Shift", "[shift] shift_unit rollover fade_duration p"},
    {"SomeOf", "num_transforms transforms p"},
    {"TanhDistortion", "[distortion] p"},
    {"TimeMask", "[band_part] fade_duration mask_location p"},
    {"TimeStretch", "[rate] leave_length_unchanged method p"},
    {"Trim", "top_db p"},
});

constexpr auto torchSignatures = std::to_array<Signature>({
    {"AddBackgroundNoise", "background_paths [snr_in_db] ..."},
    {"AddColoredNoise", "[snr_in_db] [f_decay] ..."},
    {"ApplyImpulseResponse", "ir_paths convolve_mode compensate_for_propagation_delay ..."},
    {"BandPassFilter", "[center_frequency] [bandwidth_fraction] ..."},
    {"BandStopFilter", "[center_frequency] [bandwidth_fraction] ..."},
    {"Compose", "transforms shuffle p p_mode output_type"},
    {"Gain", "[gain_in_db] ..."},
    {"HighPassFilter", "[cutoff_freq] ..."},
    {"Identity", "..."},
    {"LowPassFilter", "[cutoff_freq] ..."},
    {"Mix", "[snr_in_db] mix_target ..."},
    {"OneOf", "transforms p p_mode output_type"},
    {"Padding", "[fraction] pad_section ..."},
    {"PeakNormalization", "apply_to ..."},
    {"PitchShift", "[transpose_semitones] ..."},
    {"PolarityInversion", "..."},
    {"RandomCrop", "max_length sampling_rate max_length_unit"},
    {"Shift", "[shift] shift_unit rollover ..."},
    {"ShuffleChannels", "..."},
    {"SomeOf", "num_transforms transforms p p_mode output_type"},
    {"SpliceOut", "num_time_intervals max_width ..."},
    {"TimeInversion", "..."},
});

const Signature* signatureOf(Library library, std::string_view className) {
    std::span<const Signature> all;
    if (library == Library::Audiomentations)
        all = audiomentationsSignatures;
    else if (library == Library::TorchAudiomentations)
        all = torchSignatures;
    const auto found = std::ranges::find(all, className, &Signature::className);
    return found != all.end() ? &*found : nullptr;
}

} // namespace

Library libraryOfModule(std::string_view name) {
    // Sonoloom's drop-in modules take the same arguments.
    if (constexpr std::string_view ours = "sonoloom."; name.starts_with(ours))
        name.remove_prefix(ours.size());
    name = name.substr(0, name.find('.'));
    return name == "audiomentations"         ? Library::Audiomentations
           : name == "torch_audiomentations" ? Library::TorchAudiomentations
                                             : Library::Other;
}

bool hasClass(Library library, std::string_view className) {
    return signatureOf(library, className) != nullptr;
}

std::vector<std::string> argumentNames(Library library, std::string_view className) {
    std::vector<std::string> names;
    const Signature* signature = signatureOf(library, className);
    for (std::string_view rest = signature != nullptr ? signature->arguments : ""; !rest.empty();) {
        const std::string_view word = rest.substr(0, rest.find(' '));
        rest.remove_prefix(std::min(word.size() + 1, rest.size()));
        if (word == "...")
            names.insert(names.end(), {"mode", "p", "p_mode", "sample_rate", "target_rate", "output_type"});
        else if (word.starts_with('['))
            for (const std::string_view end : {"min", "max"})
                names.push_back(fmt::format("{}_{}", end, word.substr(1, word.size() - 2)));
        else
            names.emplace_back(word);
    }
    return names;
}

} // namespace sonoloom::foreign
